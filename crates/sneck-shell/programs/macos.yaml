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
automator shortcuts screencapture: +system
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
dscl dseditgroup sysadminctl networksetup systemsetup tccutil hdiutil nvram kextload kmutil profiles: +system
plutil:
  does: edit...
  whole_options: true
  options: { text: -convert -remove -e -string -bool -integer -json, pair: -extract, replace: -o, undescribed: -insert -replace }
  when: { -p|-lint: read... }
ditto:
  does: search write-tree
  when: { no(args=2): mention... +undescribed }
