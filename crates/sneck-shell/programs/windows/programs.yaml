# The commands of cmd, and the programs of Windows. `/Name:value` is listed as -name.

dir:
  does: list...?
  slash_options: true
  options: { attached: -a -o -t }
  when: { -s: "list-tree...?" }
tree:
  does: list-tree...?
  slash_options: true
type: { does: read... =input, slash_options: true }
more fc comp: { does: read..., slash_options: true }
# Given a folder, it deletes the files in it.
del erase:
  does: delete-tree...
  slash_options: true
  strict: true
  options: { flag: -f -q -p, attached: -a }
  when: { -s: "delete-tree... via:below" }
rd rmdir:
  does: write...
  slash_options: true
  strict: true
  options: { flag: -q }
  when: { -s: delete-tree... }
md mkdir:
  does: make-directory...
  slash_options: true
copy:
  does: text... via:copy
  slash_options: true
  strict: true
  options: { flag: -y --y -v -b -z -a -d }
  when: { "arg=*+*|args=1": mention... +undescribed }
move:
  does: text... via:move
  slash_options: true
  strict: true
  options: { flag: -y --y }
  when: { args=1: mention... +undescribed }
ren rename: { does: text text via:rename, slash_options: true }
mklink: { does: text text via:mklink, slash_options: true }
xcopy robocopy:
  does: text... via:mirror
  slash_options: true
  options: { attached: -r -w -mt -copy -dcopy -d -lev -exclude, replace: -log -unilog -save, write: -log+, undescribed: -job }
findstr:
  does: text read... =lines
  slash_options: true
  options: { flag: -i -n -r -l -v -m -b -e -x -o -p, attached: -c -a, read: -g, undescribed: -f -d }
  when:
    -c|-g -s|unlisted: read... via:below
    -c|-g: read... =lines
    -s|unlisted: text read... via:below
find:
  does: text read...
  slash_options: true
  strict: true
  options: { flag: -i -v -c -n }
sort:
  does: read =lines
  slash_options: true
  strict: true
  options: { flag: -r -unique -u, replace: -o }
where:
  does: text... =name
  slash_options: true
  options: { list-tree: -r }
attrib:
  does: list...?
  slash_options: true
  when: { "-r|-h|-a|-s|arg=+*": write... }
icacls cacls:
  does: list
  slash_options: true
  options: { flag: -t -c -q -l }
  when: { unlisted: write +system }
takeown:
  does: +system
  slash_options: true
  options: { write: -f }
timeout:
  does: nothing
  slash_options: true
  strict: true
  options: { flag: -nobreak, text: -t }
  when: { args>1: +undescribed }
cls ver vol title color chcp pause exit goto setlocal shift prompt choice systeminfo driverquery getmac: nothing
tasklist whoami netstat: { does: nothing, slash_options: true, options: { url: -s } }
date time:
  does: +system
  slash_options: true
  when: { -t args=0: nothing }
ipconfig:
  slash_options: true
  does: +system
  when: { args=0 no(unlisted): nothing, -all|-displaydns no(unlisted): nothing }
ping tracert pathping:
  does: url
  slash_options: true
  options: { text: -n -w -l -i -h -c }

taskkill tskill: rest via:kill +system
reg:
  slash_options: true
  commands:
    query compare:
      does: nothing
      when: { "first=*/sam,*/sam/*,*/security,*/security/*,*/winlogon,*/simontatham*,hklm,hkcu|arg=*password*": +credential }
    export save: text replace +credential
    add:
      does: +system
      when: { "first=*/run,*/runonce,*/winlogon,*/environment": +runs-later }
    "*": +system
schtasks:
  does: +system
  slash_options: true
  options: { secret: -rp -p }
  when: { -create|-change: +runs-later, -query no(-delete|-run|-end|-s): nothing }
sc:
  slash_options: true
  commands: { query queryex qc qdescription: nothing, create config: +system +runs-later, "*": +system }
net net1:
  does: +system
  slash_options: true
  when:
    first=start,user,use,share,localgroup,accounts,session args=1 no(unlisted): nothing
    first=user args>2: text text secret +system
netsh:
  does: +system
  when: { "arg=key=clear": +credential, "arg=show no(arg=add,set,delete,reset,exec,export) no(unlisted)": nothing }
wmic:
  does: +system
  slash_options: true
  options: { attached: -format }
  when:
    arg=*environment*: +credential
    "arg=get,list no(arg=call,delete,set,create) no(unlisted) no(-format=*.*,*/*)": nothing
wevtutil:
  slash_options: true
  commands: { el qe gl gli: nothing, "*": +system }
vssadmin:
  slash_options: true
  commands: { list: nothing, "*": +system }
format:
  does: +system
  slash_options: true
  when: { "arg=*:,*:/": +wipe-disk }
cipher:
  does: +system
  slash_options: true
setx: +system +runs-later
diskpart bcdedit wbadmin fsutil manage-bde mountvol chkdsk sfc dism powercfg subst label convert diskshadow: +system
shutdown logoff runas gsudo psexec regedit regsvr32 auditpol gpupdate pnputil assoc ftype fltmc: +system
cmdkey vaultcmd klist:
  does: +credential
  slash_options: true
  options: { secret: -pass }
certutil:
  does: +system
  slash_options: true
  when:
    -hashfile no(unlisted): read text
    -encode|-decode|-encodehex|-decodehex no(unlisted): read replace
    -urlcache|-verifyctl args>1: url download
    -exportpfx: +credential
  options: { flag: -f -split }
bitsadmin:
  does: +system +upload
  slash_options: true
  options: { text: -transfer -priority, flag: -download }
  when: { -transfer args=2 no(unlisted): url download }
mshta:
  does: run
  when: { "arg=http:*,https:*": url +runs-download }
msiexec: +install +system
winget choco scoop:
  does: nothing
  when: { args>0: +install }
  commands:
    list ls search find show view info outdated status which: nothing
msbuild:
  does: project... +task
  slash_options: true
  strict: true
  options: { flag: -nologo -restore -r, attached: -m -v -verbosity -maxcpucount -clp -nr, property: -p -property, task: -t -target }
