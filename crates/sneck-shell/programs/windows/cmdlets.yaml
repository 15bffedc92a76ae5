# PowerShell's cmdlets. `positions` names the parameters that unnamed arguments go to. The values of
# -Path, or else of the first of them, are the operands. With -Path come -LiteralPath, -Filter,
# -Include, -Exclude and -Credential. An entry without `positions` takes any parameter as text.

Get-ChildItem:
  does: list...
  positions: -Path -Filter
  options:
    flag: -Recurse|-s|-r -Force -Name -FollowSymlink -Directory|-ad -File|-af -Hidden|-ah|-h -ReadOnly|-ar -System|-as
    text: -Depth -Attributes -Filter|-fi|-fil
  when: { -Recurse|-Depth: list-tree... }
Get-Item Convert-Path Get-Acl:
  does: list...
  positions: -Path
  options: { flag: -Force }
Get-ItemProperty Get-ItemPropertyValue:
  does: list...
  positions: -Path -Name
  options: { text: -Name|-PSProperty }
Test-Path:
  does: list...
  positions: -Path
  options: { flag: -IsValid, text: -PathType|-Type -OlderThan -NewerThan }
Resolve-Path:
  does: list...
  positions: -Path
  options: { flag: -Relative -Force }
Split-Path:
  does: nothing
  positions: -Path
  options: { flag: -Qualifier -NoQualifier -Parent -Leaf -LeafBase -Extension -Resolve -IsAbsolute }
Join-Path:
  does: nothing
  positions: -Path -ChildPath -AdditionalChildPath
  options: { flag: -Resolve, text: -ChildPath -AdditionalChildPath }
Set-Location Push-Location:
  does: nothing
  positions: -Path
  options: { flag: -PassThru }
Get-Content:
  does: read...
  positions: -Path
  options:
    flag: -Force -Wait -Raw -AsByteStream
    text: -ReadCount -TotalCount|-First|-Head -Tail|-Last -Delimiter -Encoding
Select-String:
  does: read...
  positions: -Pattern -Path
  options:
    flag: -Raw -SimpleMatch -CaseSensitive -Quiet -List -NoEmphasis -NotMatch -AllMatches
    text: -Pattern -Culture -InputObject -Encoding -Context
Select-Xml:
  does: read...
  positions: -XPath -Path
  options: { text: -XPath -Xml|-Node -Content -Namespace }
Get-FileHash:
  does: read...
  positions: -Path -Algorithm
  options: { text: -Algorithm -InputStream }
Format-Hex:
  does: read...
  positions: -Path
  options: { text: -InputObject -Encoding -Count -Offset }
Import-Csv:
  does: read...
  positions: -Path -Delimiter
  options: { flag: -UseCulture, text: -Delimiter -Header -Encoding }
Import-Clixml:
  does: read...
  positions: -Path
  options: { flag: -IncludeTotalCount|-Include, text: -First -Skip }
Import-PowerShellDataFile Get-AuthenticodeSignature:
  does: read...
  positions: -Path
Invoke-ScriptAnalyzer:
  does: search...
  positions: -Path
  options: { flag: -Recurse, text: -Severity -ExcludeRule -IncludeRule }

Set-Content Add-Content:
  does: replace...
  positions: -Path -Value
  options: { flag: -PassThru -Force -NoNewline -AsByteStream, text: -Value -Encoding }
Out-File:
  does: replace...
  positions: -Path -Encoding
  options:
    flag: -Append -Force -NoClobber|-NoOverwrite -NoNewline
    text: -Path|-FilePath -Encoding -Width -InputObject
Tee-Object:
  does: replace...
  positions: -Path
  options: { flag: -Append, text: -Path|-FilePath -Encoding -InputObject -Variable }
Export-Csv:
  does: replace...
  positions: -Path -Delimiter
  options:
    flag: -Force -NoClobber|-NoOverwrite -Append -UseCulture -NoTypeInformation|-NTI -NoHeader
      -IncludeTypeInformation|-ITI|-Include
    text: -InputObject -Encoding -Delimiter -QuoteFields|-QF -UseQuotes|-UQ
  when: { -Append: write... }
Export-Clixml:
  does: replace...
  positions: -Path
  options: { flag: -Force -NoClobber|-NoOverwrite, text: -Depth -InputObject -Encoding }
Clear-Content Clear-Item:
  does: overwrite...
  positions: -Path
  options: { flag: -Force }
# It asks before it deletes a folder that holds anything, and nobody may be there to say no.
Remove-Item:
  does: delete-tree...
  positions: -Path
  options: { flag: -Recurse -Force }
Copy-Item:
  does: nothing
  positions: -Path -Destination
  options: { flag: -Container -Force -Recurse -PassThru, text: -Destination }
Move-Item:
  does: nothing
  positions: -Path -Destination
  options: { flag: -Force -PassThru, text: -Destination }
Rename-Item:
  does: nothing
  positions: -Path -NewName
  options: { flag: -Force -PassThru, text: -NewName }
New-Item mkdir:
  does: write...
  positions: -Path
  options: { flag: -Force, text: -Name -ItemType|-Type -Value|-Target }
Set-Item:
  does: write...
  positions: -Path -Value
  options: { flag: -Force -PassThru, text: -Value }
Set-ItemProperty:
  does: write...
  positions: -Path -Name -Value
  options: { flag: -Force -PassThru, text: -Name|-PSProperty -Value -Type }
New-ItemProperty:
  does: write...
  positions: -Path -Name
  options: { flag: -Force, text: -Name|-PSProperty -Value -PropertyType|-Type }
Remove-ItemProperty Clear-ItemProperty:
  does: write...
  positions: -Path -Name
  options: { flag: -Force -PassThru, text: -Name|-PSProperty }
Unblock-File:
  does: write...
  positions: -Path
Set-Acl:
  does: write... +system
  positions: -Path -AclObject
  options: { text: -AclObject }
Invoke-Item:
  does: run...
  positions: -Path
Compress-Archive:
  does: search...
  positions: -Path -DestinationPath
  options: { flag: -Update -Force -PassThru, replace: -DestinationPath, text: -CompressionLevel }
Expand-Archive:
  does: read... +unpacks
  positions: -Path -DestinationPath
  options: { flag: -Force -PassThru, text: -DestinationPath }

Invoke-WebRequest Invoke-RestMethod:
  does: url =download
  positions: -Uri
  options:
    flag: -UseBasicParsing -UseDefaultCredentials -SkipCertificateCheck -DisableKeepAlive -NoProxy -PassThru
      -SkipHeaderValidation -AllowInsecureRedirect -Resume -SkipHttpErrorCheck -AllowUnencryptedAuthentication
    text: -Uri -Method -CustomMethod|-CM -Body -Form -ContentType -Headers -UserAgent -HttpVersion -WebSession
      -SessionVariable|-SV -Authentication -Credential -SslProtocol -ConnectionTimeoutSeconds|-TimeoutSec
      -OperationTimeoutSeconds -MaximumRedirection -MaximumRetryCount -RetryIntervalSec -Token
      -ResponseHeadersVariable|-RHV -StatusCodeVariable
    url: -Proxy
    upload: -InFile
    download: -OutFile
  when:
    -UseDefaultCredentials: +upload +credential
    -Body|-Form|-CustomMethod|-Headers=*method*: +upload
    -Method no(-Method=get,head,options): +upload
Start-BitsTransfer:
  does: url
  positions: -Source -Destination
  options: { text: -Source -Priority -DisplayName, download: -Destination }
Test-Connection:
  does: url...
  positions: -TargetName
  options: { flag: -Quiet -IPv4 -IPv6, text: -TargetName|-ComputerName -Count -TimeoutSeconds -TcpPort }
Test-NetConnection:
  does: url
  positions: -ComputerName
  options: { flag: -TraceRoute, text: -ComputerName -Port -InformationLevel }
Resolve-DnsName:
  does: url
  positions: -Name -Type
  options: { text: -Name -Type, url: -Server }
Send-MailMessage Enter-PSSession New-PSSession: +upload +exact

Invoke-Expression:
  does: +undescribed
  positions: -Command
  options: { text: -Command }
Invoke-Command:
  does: +undescribed
  positions: -ScriptBlock
  options: { text: -ScriptBlock|-Command -ArgumentList|-Args -InputObject }
Start-Job Start-ThreadJob:
  does: +undescribed
  positions: -ScriptBlock
  options: { text: -ScriptBlock|-Command -ArgumentList|-Args -InputObject -Name }
Measure-Command:
  does: +undescribed
  positions: -Expression
  options: { text: -Expression }
Start-Process:
  does: nothing
  positions: -FilePath -ArgumentList
  options:
    flag: -NoNewWindow|-nnw -PassThru -Wait -LoadUserProfile|-Lup
    text: -FilePath|-PSPath|-Path -ArgumentList|-Args -WorkingDirectory -WindowStyle -Verb -Credential|-RunAs
    replace: -RedirectStandardError|-RSE -RedirectStandardOutput|-RSO
    undescribed: -RedirectStandardInput|-RSI -Environment
  when: { -Verb|-Credential: +system }
New-Object:
  does: +undescribed
  positions: -TypeName -ArgumentList
  options: { text: -TypeName -ArgumentList|-Args -Property -ComObject }
Clear-Variable Remove-Variable:
  does: nothing
  positions: -Name
  options: { flag: -Force, text: -Name -Scope }
Set-Variable New-Variable:
  does: nothing
  positions: -Name -Value
  options: { flag: -Force, text: -Name -Value -Scope }
ConvertTo-SecureString:
  does: secret
  positions: -String
  options: { flag: -AsPlainText -Force, text: -String }
Import-Module:
  does: +undescribed
  when: { "args=1 first=microsoft.powershell.*,pester,psscriptanalyzer no(arg=*/*,*\\*)": nothing }
Add-Type:
  does: +undescribed
  positions: -TypeDefinition
  options: { text: -TypeDefinition -AssemblyName|-AN }
  when: { "args=0 -AssemblyName=system.* no(-AssemblyName=*/*,*\\*,*.dll)": nothing }
Invoke-Pester: +task
Set-Alias New-Alias: +runs-later
Set-ExecutionPolicy:
  does: +system
  positions: -ExecutionPolicy -Scope
  options: { flag: -Force, text: -ExecutionPolicy -Scope }
  when: { -Scope=process: nothing }

Where-Object Sort-Object Get-Unique Get-Random: =lines
Select-Object:
  does: =lines
  options: { text: -ExpandProperty -InputObject }
ForEach-Object Write-Output:
  does: nothing
  options: { text: -InputObject }
Get-Date New-Guid New-TimeSpan: =token
Write-Host Write-Error Write-Warning Write-Verbose Write-Debug Write-Information Write-Progress: nothing
Out-Null Out-Host Out-String Out-Default Format-List Format-Table Format-Wide Format-Custom Clear-Host: nothing
Group-Object Measure-Object Compare-Object Add-Member Get-Member Join-String Start-Sleep Set-StrictMode: nothing
ConvertTo-Json ConvertFrom-Json ConvertTo-Csv ConvertFrom-Csv ConvertTo-Xml ConvertFrom-StringData: nothing
Get-Location Pop-Location New-TemporaryFile Get-Command Get-Help Get-Alias Get-Module Get-Error Get-History: nothing
Get-Job Wait-Job Receive-Job Stop-Job Remove-Job Get-Process Wait-Process Get-Service Get-Host Get-Culture: nothing
Get-PSDrive Get-PSProvider Get-TimeZone Get-Uptime Get-ComputerInfo Get-ExecutionPolicy Get-HotFix: nothing
Get-NetTCPConnection Get-NetUDPEndpoint Get-NetIPAddress Get-NetIPConfiguration Get-NetAdapter Get-NetRoute: nothing
Get-NetFirewallRule Get-NetFirewallProfile Get-Disk Get-Volume Get-Partition Get-PhysicalDisk Get-PnpDevice: nothing
Get-ScheduledTask Get-ScheduledTaskInfo Get-LocalUser Get-LocalGroup Get-LocalGroupMember Get-AppxPackage: nothing
Get-InstalledModule Get-Package Get-WindowsOptionalFeature Get-MpPreference Get-MpComputerStatus: nothing
Get-CimInstance Get-WmiObject Get-WinEvent Get-EventLog Get-Counter:
  does: nothing
  options: { url: -ComputerName|-Cn, text: -ClassName|-Class }
  when: { "-ClassName=*environment*|arg=*environment*": +credential }

Stop-Process Stop-Service Start-Service Restart-Service Suspend-Service Set-Service New-Service Remove-Service: +system
Stop-Computer Restart-Computer Rename-Computer Set-Date Set-TimeZone Clear-EventLog Remove-EventLog: +system
New-LocalUser Set-LocalUser Remove-LocalUser Enable-LocalUser Disable-LocalUser Add-LocalGroupMember: +system
New-NetFirewallRule Set-NetFirewallRule Remove-NetFirewallRule Set-NetFirewallProfile Disable-NetAdapter: +system
Set-MpPreference Add-MpPreference Remove-MpPreference Import-Certificate Import-PfxCertificate: +system
Invoke-CimMethod Invoke-WmiMethod Remove-CimInstance Remove-WmiObject New-CimInstance Set-WmiInstance: +system
Enable-WindowsOptionalFeature Disable-WindowsOptionalFeature Enable-PSRemoting New-SmbShare Mount-DiskImage: +system
Start-ScheduledTask Stop-ScheduledTask Unregister-ScheduledTask Disable-ScheduledTask Initialize-Disk: +system
Register-ScheduledTask Set-ScheduledTask Register-ScheduledJob: +runs-later
Clear-RecycleBin: +discard
Format-Volume Clear-Disk Remove-Partition: +wipe-disk
Install-Module Install-Script Install-Package Install-PSResource Update-Module Uninstall-Module Uninstall-Package: +install
Install-PackageProvider Add-AppxPackage Remove-AppxPackage Install-WindowsFeature: +install
Publish-Module Publish-Script Publish-PSResource: +publish
Get-Secret Get-Credential Get-StoredCredential Export-PfxCertificate Get-Clipboard: +credential

# Methods of .NET, as TYPE.METHOD. `new` also stands for a cast, `data` for strings and parsed data,
# and `any` for every object. A file's own path comes before the arguments.
$dotnet:
  settings:
    io.file.readall* io.file.readlines io.file.openread io.file.opentext io.streamreader.new: read
    io.file.exists io.file.getattributes io.file.get*time io.directory.exists: list
    io.directory.get* io.directory.enumerate*: list-tree
    io.file.delete: delete
    io.directory.delete io.fileinfo.delete: delete-tree
    io.directory.createdirectory: make-directory
    io.file.create io.file.createtext io.streamwriter.new data.save: replace
    io.file.copy io.fileinfo.copyto: text text via:copy
    io.file.move io.directory.move io.fileinfo.moveto: text text via:move
    io.compression.zipfile.openread: read
    io.compression.zipfile.createfromdirectory: search replace
    io.compression.zipfile.extracttodirectory: read write-tree
    net.webclient.downloadstring net.webclient.downloaddata net.webclient.openread: url =download
    net.webclient.downloadfile: url download
    net.webclient.uploadfile: url upload +upload
    net.webclient.upload* net.sockets.tcpclient.new: url +upload +exact
    net.dns.gethostaddresses net.dns.gethostentry: url
    environment.getenvironmentvariables: +environment
    environment.setenvironmentvariable microsoft.win32.registry.setvalue: +system
    security.cryptography.protecteddata.unprotect: +credential
    math.* guid.* io.path.getrandomfilename io.path.getfilename* io.path.getextension: =token
    string.* char.* int.* int32.* int64.* long.* double.* decimal.* bool.* byte.* convert.* bitconverter.*: nothing
    datetime.* datetimeoffset.* timespan.* version.* uri.* enum.get* io.path.* regex.* text.*: nothing
    collections.* hashtable.new psobject.new pscustomobject.new xml.new random.new console.write*: nothing
    diagnostics.stopwatch.* net.webclient.new net.webutility.* web.httputility.* net.dns.gethostname: nothing
    net.securityprotocoltype.* net.ipaddress.* security.principal.* io.memorystream.new: nothing
    security.cryptography.sha*.create security.cryptography.md5.create: nothing
    data.replace data.insert data.remove* data.clear data.set* data.append* data.create* data.select*: nothing
    any.tostring any.gettype any.trim* any.tolower* any.toupper* any.split any.substring any.pad*: nothing
    any.contains* any.startswith any.endswith any.indexof* any.lastindexof any.equals any.compareto: nothing
    any.tochararray any.toarray any.getenumerator any.add any.addrange any.add*days any.addhours: nothing
    any.addminutes any.addseconds any.addmonths any.touniversaltime any.tolocaltime any.toshort*: nothing
    data.get* data.match* data.ismatch data.read* data.write* data.computehash data.isinrole data.next*: nothing
    data.stop data.start data.restart any.close any.dispose any.flush any.waitforexit: nothing
