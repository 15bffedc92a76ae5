# What comes with macOS, and Homebrew.

launchctl:
  does: nothing
  commands:
    list print* blame help version managerpid manageruid managername: nothing
    load bootstrap submit enable setenv config: +system +runs-later
    asuser bsexec: text command +system
    getenv export: +credential
    "*": +system
defaults:
  does: nothing
  whole_options: true
  options: { flag: -currentHost, text: -host }
  commands:
    read read-type: mention...
    domains find help: nothing
    "*": mention... +system
diskutil:
  does: nothing
  when:
    first=erasedisk,erasevolume,zerodisk,randomdisk,secureerase,partitiondisk,reformat: +wipe-disk
    first=apfs,ap,corestorage,cs,appleraid,ar arg=deletevolume*,erasevolume,deletecontainer,delete: +wipe-disk
    first=apfs,corestorage,cs arg=list* no(args>3): nothing
    args>0 no(first=list,info,information,listfilesystems): +system
newfs_apfs newfs_hfs newfs_msdos newfs_exfat newfs_udf:
  does: +system
  when: { "arg=/dev/*,disk*,rdisk* no(-N)": +wipe-disk }
asr:
  does: +system
  whole_options: true
  when: { --erase|-erase: +wipe-disk }
tmutil:
  commands:
    list* latestbackup destinationinfo status isexcluded version: nothing
    delete* thinlocalsnapshots: +system +discard
    "*": +system
security:
  does: +credential
  options: { text: -a -s }
  commands:
    find-identity find-certificate verify-cert show-keychain-info dump-trust-settings: nothing
    list-keychains default-keychain login-keychain:
      does: nothing
      when: { -s: +system }
    add-*-password:
      does: +credential
      options: { secret: -w }
    "*-keychain import":
      does: +credential
      options: { secret: -p -P }
    add-trusted-cert remove-trusted-cert authorizationdb execute-with-privileges: +system
# These act through other applications, which no sandbox holds.
osascript:
  does: rest via:interpreter +system
  options: { code: -e, text: -l -s }
open: +undescribed +system
automator shortcuts screencapture: +system
pbpaste: +credential
caffeinate:
  does: command
  options: { flag: -d -i -m -s -u, text: -t -w }
say:
  does: text...
  options: { text: -v -r, read: -f --input-file, replace: -o --output-file }
afplay afinfo: read
brew:
  does: nothing
  when:
    --prefix|--cellar|--repository|--cache|--caskroom|--version|--env no(args>1): nothing
    args>0: +install
  commands:
    list ls info abv search outdated deps uses leaves desc config doctor cat log missing options: nothing
    tap-info commands shellenv help formulae casks: nothing
    services:
      commands: { list info: nothing, start restart: +system +runs-later, "*": +system }
installer softwareupdate:
  does: +install +system
  when: { -l|--list|--history no(unlisted) args=0: nothing }
xcode-select:
  does: +system
  when: { -p|--print-path|-v|--version no(unlisted) args=0: nothing }
csrutil spctl fdesetup:
  does: +system
  when: { first=status args=1: nothing, --status no(unlisted) args=0: nothing }
pmset:
  does: +system
  when: { -g: nothing }
scutil:
  does: +system
  when: { --get|--dns|--proxy|--nwi no(unlisted): nothing }
dscl:
  does: +system
  whole_options: true
  options: { secret: -P }
  when: { "-read|-list|-search no(unlisted) no(arg=create,delete,append,merge,change*,passwd)": nothing }
dscacheutil:
  does: +system
  whole_options: true
  options: { text: -a }
  when: { -q no(unlisted): nothing }
networksetup:
  does: +system
  whole_options: true
  when:
    -listallhardwareports|-listallnetworkservices|-getinfo|-getdnsservers|-getwebproxy no(unlisted): nothing
hdiutil:
  does: +system
  whole_options: true
  options: { search: -srcfolder -srcdir }
  commands: { info: nothing, imageinfo verify: read }
pkgutil:
  does: +system
  when: { --pkgs|--files|--pkg-info|--file-info|--check-signature no(unlisted): nothing }
mdutil:
  does: +system
  when: { -s no(unlisted): nothing }
log:
  commands: { show stream: nothing, erase config collect: +system }
dseditgroup sysadminctl systemsetup tccutil nvram kextload kextunload kmutil profiles bless: +system
sfltool lsregister systemextensionsctl socketfilterfw gpt: +system
mas:
  commands: { list search info outdated version: nothing, "*": +install }
plutil:
  does: edit...
  whole_options: true
  options: { text: -convert -remove -e -string -bool -integer -json, pair: -extract, replace: -o, undescribed: -insert -replace }
  when: { -p|-lint: read... }
ditto:
  does: search write-tree
  when: { no(args=2): mention... +undescribed }
sips:
  does: edit...
  options:
    text: -Z -r -f -g --getProperty --resampleWidth --resampleHeight
    pair: -z -c -p -s --setProperty
    replace: -o --out
  strict: true
  when: { -o|--out: read... }

# Apple's tools for developers.
xcodebuild:
  does: +task
  whole_options: true
  options:
    text: -scheme -target -configuration -destination -sdk -arch
    project: -project -workspace
    write-tree: -derivedDataPath -archivePath -resultBundlePath
  when:
    -allowProvisioningUpdates|-allowProvisioningDeviceRegistration: +publish
    -license|-runFirstLaunch|-downloadPlatform|-downloadAllPlatforms: +system
    arg=install|-exportArchive: +undescribed
    -version|-showsdks args=0 no(unlisted): nothing
xcrun:
  does: command
  whole_options: true
  options: { text: -sdk -toolchain, flag: -r -run -v -n -show-sdk-path -show-sdk-version }
  when: { -f|-find: text... }
simctl:
  commands:
    list listapps get_app_container bootstatus boot shutdown terminate: nothing
    install launch: +task
    erase delete uninstall: +discard
    "*": +undescribed +system
codesign:
  does: edit... +credential
  options: { text: -s --sign -i -o --options }
  when:
    -d|-v|--display|--verify no(-s|--sign|--remove-signature|--entitlements|--extract-certificates): list...
    -s=-|--sign=-: edit...
notarytool altool:
  does: mention... +publish
  options: { secret: -p --password }
lipo:
  does: +undescribed
  whole_options: true
  when: { -info|-archs|-detailed_info no(unlisted): read... }
pod:
  commands: { trunk: +publish }
