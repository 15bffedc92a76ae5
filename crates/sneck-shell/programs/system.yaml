# The machine: its state, processes, services, packages and disks.

whoami id uname nproc logname groups getconf: text... =token
date gdate:
  does: text...
  options: { text: -d -r -v --date, read: -f --file, attached: -I }
  when:
    -s|--set: +system
    args>0 no(first=+*) no(-j): +system
    no(first=+-*,*/*,*..*,*%n*,*%t*): =token
uuidgen: =token
hostname:
  does: =token
  when: { args>0|-F: +system }
uptime free vmstat iostat mpstat w who users last locale lscpu lsblk lsusb lspci lsmod lsmem blkid: nothing
findmnt lsb_release sw_vers system_profiler vm_stat pstree top htop lsof netstat duf ipcs ioreg mdls: nothing
ps:
  options: { text: -o -p -u -U -C -g -G -t --pid --ppid --sort --user --format }
  when: { "-E|first=e,*ew*,*we*,*xe*,*ex*,*ae*,*ue*,eu*,ea*": +environment }
nvidia-smi:
  options: { flag: -L -q --query-gpu --format }
  strict: true
getent:
  when:
    first=shadow,gshadow: +credential
ss:
  when: { -K|--kill|-D: +system }
dmesg:
  when: { -c|-C|-n|-D|-E|--clear|--read-clear|--console-off|--console-on|--console-level: +system }
journalctl:
  when: { --vacuum-time|--vacuum-size|--vacuum-files|--rotate|--flush|--sync|--relinquish-var: +system }
sysctl:
  when: { -w|-p|-f|--write|--system|--load|arg=*=*: +system }
ip:
  whole_options: true
  when:
    -b|-batch|arg=exec: +system
    args>1 no(arg=show,list,get): +system
ifconfig arp:
  when: { args>1|-d|-s: +system, args>0 unlisted: +system }
route:
  when: { args>0 no(first=get): +system }
mount:
  when: { args>0|-a: +system }
pgrep pidof: text... via:pgrep
kill: rest via:kill
pkill killall skill: rest via:kill +system
fuser:
  when: { -k|--kill: +system }
systemctl:
  options: { flag: --user --no-pager -q --quiet -l --all -a }
  does: text...
  when: { args>0: +system }
  commands:
    status show cat is-* list-* get-default: nothing
    enable link edit: +runs-later
service:
  does: +system
  when: { arg=status args=2: nothing, --status-all args=0: nothing }
crontab:
  does: +runs-later
  when: { -l no(-r|-e) args=0: nothing }
at batch: +runs-later
shutdown reboot halt poweroff init telinit kexec umount swapoff swapon modprobe insmod rmmod renice: +system
userdel adduser deluser groupadd groupdel chsh visudo losetup: +system
iptables ip6tables nft ufw firewall-cmd pfctl setenforce ldconfig: +system
xdg-open code cursor vi vim nvim nano emacs ed ex claude codex gemini ffmpeg magick pandoc gdb lldb: +undescribed

mkfs mkfs.ext mkfs.xfs mkfs.btrfs mkfs.vfat mkfs.fat mkfs.ntfs mkfs.exfat mke2fs mkswap mkdosfs newfs blkdiscard:
  does: +system
  when: { arg=/dev/* no(-n): +wipe-disk }
wipefs:
  does: list...
  when:
    -n|--no-act: list...
    -a|--all|-o|--offset arg=/dev/*: +wipe-disk
    -a|--all|-o|--offset: +system
fdisk sfdisk gdisk cfdisk sgdisk parted:
  does: +system
  when:
    -Z|--zap-all|--zap|--clear|--delete|arg=mklabel arg=/dev/* no(--no-act|--pretend): +wipe-disk
    -l|--list args=0: nothing
cryptsetup:
  commands: { status luksDump: nothing, luksFormat erase luksErase: +wipe-disk, "*": +system }
zfs zpool btrfs:
  commands: { list status get: nothing, "*": +system }
lvremove vgremove pvremove mdadm hdparm nvme badblocks fsck e2fsck tune2fs resize2fs: +system

apt apt-get apt-cache aptitude dnf yum zypper apk port snap flatpak:
  options: { flag: -y -q }
  shared: { undescribed: -o -c }
  commands:
    list search show info policy depends rdepends madison showpkg provides: nothing
    "*": +install
dpkg dpkg-query:
  does: +install
  when: { -l|-L|-s|-S|-W|--list|--listfiles|--status|--search|--print-architecture no(-i|-r|-P|--install|--remove|--purge): nothing }
rpm pacman yay:
  does: +install
  when: { -Q no(-R|-S|-U): nothing }
nix nix-env nix-shell nix-build nix-collect-garbage: +install
