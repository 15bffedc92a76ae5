# Programs that list, make, move and remove files.

ls dir vdir gls:
  does: list...? via:ls
  options: { text: -I -w -T --ignore --hide --width }
  when: { -R|--recursive: "list-tree...? via:ls" }
eza exa lsd:
  does: list...?
  options: { text: -L -I -s --level --ignore-glob --sort }
  when: { -R|--recurse|--recursive|-T|--tree: "list-tree...?" }
tree:
  does: list-tree...?
  options: { text: -L -I -P -H --filelimit --charset, replace: -o }
du dust ncdu:
  does: list...?
  options: { text: -d -B -t -n --max-depth --exclude --threshold }
stat gstat:
  does: list...
  options: { text: -c -f --format --printf }
df lsattr getfacl namei mountpoint pathchk: list...
file:
  does: list...
  options: { read: -f -m, undescribed: -C }
readlink realpath greadlink:
  does: list... via:realpath
  options: { text: --relative-to --relative-base }
basename: text... via:basename
dirname: text... via:dirname
find gfind bfs: rest via:find
fd fdfind: rest via:fd
locate mdfind plocate: text... =name
cloc tokei scc:
  does: list...?
  options: { replace: --out --report-file, undescribed: --extract-with --vcs }

mkdir:
  does: make-directory...
  options: { text: -m --mode }
mktemp:
  does: text via:mktemp
  options: { text: -p --suffix, attached: --tmpdir }
touch:
  does: write...
  options: { text: -d -t --date, list: -r --reference }
mkfifo:
  does: write...
  options: { text: -m }
rm grm:
  does: delete...
  when: { -r|-R|--recursive: delete-tree... }
unlink: delete...
rmdir: write...
trash trash-put: delete-tree...
shred srm wipe:
  does: overwrite... +discard
  options: { text: -n -s --iterations --size }
truncate fallocate:
  does: overwrite...
  options: { text: -s -l -o --size --length, list: -r --reference }
cp gcp:
  does: text... via:copy
  options:
    flag: --recursive --archive --link --symbolic-link --force --interactive --update --no-clobber
    text: -t -S --target-directory --suffix
    undescribed: --parents
install:
  does: text... via:copy
  options: { text: -t -m -o -g --target-directory --mode, undescribed: --strip-program }
  when:
    -m=2755,2775,4755,4777,6755,*s*: +system
    -d|--directory: make-directory...
mv gmv:
  does: text... via:move
  options: { flag: --force --interactive --update --no-clobber, text: -t -S --target-directory --suffix }
ln link:
  does: text... via:link
  options: { flag: --symbolic --force --interactive --backup, text: -t -S --target-directory }
rsync:
  does: text... via:sync
  options:
    flag: --recursive --archive --remove-source-files
    text: -f --exclude --include --filter --chmod --port --bwlimit --timeout
    read: --exclude-from --include-from --files-from --password-file
    write: --log-file --backup-dir --write-batch
    shell: -e --rsh
    undescribed: --rsync-path --daemon
  when: { -n|--dry-run|--list-only no(--no-dry-run) no(arg=*:*): list... }
dd gdd: text... via:dd
tee: text... via:tee
sponge: replace
chmod:
  does: text write...
  options: { list: --reference }
  when:
    first=*+*s*,*=*s*,4755,4777,4750,4711,2755,2775,6755,6777: +system
    first=777,0777,666,0666,000,0000,*o+*w*,a+*w*,ugo+*w* -R|--recursive: text write-tree... +system
    first=777,0777,666,0666,000,0000,*o+*w*,a+*w*,ugo+*w*: +system
    -x|-w|-r|--reference -R|--recursive: write-tree...
    -x|-w|-r|--reference: write...
    -R|--recursive: text write-tree...
chown chgrp:
  does: text write... +system
  when: { -R|--recursive: text write-tree... +system }
chattr chflags setfacl setcap chcon mknod: +system
xattr:
  does: list...
  when: { -d|-c|-w: +system }

tar gtar bsdtar:
  does: text... via:tar
  options:
    flag: --create --extract --get --list --append --update --delete --remove-files --checkpoint
    text: -f -C -b --file --directory --exclude --strip-components --format --owner --group
    read: -X --exclude-from
    shell: -I --use-compress-program --to-command
    undescribed: -T -F -P --files-from --checkpoint-action --info-script --new-volume-script --rsh-command
      --rmt-command --absolute-names --transform --xform --recursive-unlink --index-file -g
zip:
  does: replace search...
  options: { text: -x -i, secret: -P --password, undescribed: -T -m -@ --unzip-command --move -O --out }
unzip:
  does: read text... +unpacks
  options: { text: -x, secret: -P, directory: -d, undescribed: "-:" }
  when: { -l|-t|-p|-Z|-v|-c: read text... }
zipinfo: read text...
7z 7za 7zz:
  shared: { attached-secret: -p }
  commands: { l t: read... }
gzip gunzip bzip2 bunzip2 xz unxz zstd unzstd lz4 pigz brotli:
  does: edit...
  options: { replace: -o, text: -S, undescribed: -r --recursive }
  when:
    -c|--stdout|-l|--list|-t|--test: read...
    -f|--force: +discard
apply_patch applypatch: text via:patch
patch:
  does: edit read +writes
  options: { text: -p -F, read: -i --input, replace: -o -r --output, directory: -d --directory }
split csplit:
  does: read write +writes
  options: { text: -l -b -n -a -C, write: -f, shell: --filter }
sync: nothing
