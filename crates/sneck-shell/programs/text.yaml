# Programs that read, search and transform text.

cat gcat: read... =input
gron jsonlint json_pp pv: read...
head tail ghead gtail:
  does: read...
  options: { text: -n -c -s --lines --bytes --pid }
  when: { no(-c|--bytes): =lines }
tac: read... =lines
nl rev fold fmt expand unexpand column paste pr colrm tsort zcat bzcat xzcat zstdcat gzcat:
  does: read...
  options: { text: -w -d }
more less most:
  does: read...
  options: { replace: -o -O --log-file, undescribed: -k --lesskey-src }
  when: { arg=+*: +undescribed }
bat batcat glow delta:
  does: read...
  options: { text: -l -r -H --language --line-range --style --theme, shell: --pager }
wc:
  does: read...
  options: { undescribed: --files0-from }
  when: { args=0: =token }
md5sum sha1sum sha224sum sha256sum sha384sum sha512sum shasum b2sum b3sum md5 cksum sum:
  does: read...
  options: { text: -a }
cut:
  does: read...
  options: { text: -d -f -c -b --delimiter --fields --characters }
join comm cmp:
  does: read...
  options: { text: -t -j -o -a -v -e }
sort gsort:
  does: read... =lines
  options:
    text: -k -t -S --key --field-separator
    replace: -o --output
    write: -T --temporary-directory
    undescribed: --compress-program --files0-from
shuf:
  does: read...
  options: { text: -n -i, replace: -o --output }
uniq:
  does: read replace
  options: { text: -f -s -w }
  when: { no(-c|--count): =lines }
tr yes sleep expr factor numfmt cal bc tput clear reset tty look: nothing
seq:
  when: { no(unlisted): =token }
diff colordiff diff3 difft:
  does: search...
  options: { text: -U -C -x -I -W -L --exclude --label, read: -X --from-file --to-file, shell: --diff-program }
diffstat strings od hexdump nm readelf size otool ldd c++filt objdump addr2line:
  does: read...
  options: { text: -n -N -j, undescribed: --plugin }
xxd:
  does: read replace
  options: { text: -l -s -c -g }
base64 base32 basenc:
  does: read...
  options: { text: -w -b --wrap, read: --input, replace: -o --output }
iconv:
  does: read...
  options: { text: -f -t, replace: -o --output }
dos2unix unix2dos: edit...
envsubst: nothing

grep egrep fgrep ggrep zgrep zegrep bzgrep xzgrep:
  does: text read...
  options:
    text: -e -m -A -B -C -d -D --regexp --max-count --context --after-context --before-context
      --directories --label --binary-files
    include: --include
    exclude: --exclude
    exclude-folder: --exclude-dir
    read: -f --file --exclude-from
    # Filters count only beside options that are listed.
    flag: -E -F -G -P -I -a -h -i -q -s -v -w -x -z --color --colour --ignore-case --line-number --null
      --extended-regexp --fixed-strings --perl-regexp --invert-match --word-regexp --no-messages
      --no-filename --with-filename --quiet --text
  when:
    -e|-f|--regexp|--file -r|-R|--recursive|--dereference-recursive|-d|--directories: search...?
    -e|-f|--regexp|--file: read...
    -r|-R|--recursive -l|-L|--files-with-matches: text search...? =paths
    -r|-R|--recursive|--dereference-recursive|-d|--directories: text search...?
    -l|-L|--files-with-matches args>1: =paths
    -c|--count no(args>2) no(-H): =token
    no(-o|-n|-H|-b|--only-matching|--label): =lines
rg:
  does: text search...?
  options:
    text: -e -t -T -m -A -B -C -r -j -M -E -d --regexp --iglob --type --type-not --type-add
      --max-count --context --after-context --before-context --replace --max-depth --sort --sortr
      --color --colors --max-columns --max-filesize --threads --encoding --pre-glob
    filter: -g --glob
    read: -f --file --ignore-file
    shell: --pre --hostname-bin
    flag: -F -H -I -N -P -S -U -a -c -i -n -o -p -q -s -u -v -w -x --hidden --ignore --no-ignore --json
      --ignore-case --smart-case --fixed-strings --line-number --no-heading --heading --count --pcre2
      --multiline --word-regexp --only-matching --no-messages --with-filename --no-filename --vimgrep
  when:
    --files: list-tree...? =paths
    -e|-f|--regexp|--file: search...?
    -l|--files-with-matches: =paths
ag ack ugrep:
  does: text search...?
  options:
    text: -e -g -t -T -m -A -B -C -r -j -M -E -d --regexp --glob --iglob --type --type-add --max-count
      --context --after-context --before-context --replace --max-depth --sort --color --colors
      --encoding --ignore
    read: -f --file --ignore-file
    shell: --pager --filter
  when:
    --files: list-tree...? =paths
    -e|-f|--regexp|--file: search...?
    -l|--files-with-matches: =paths
ast-grep:
  does: search...? +reads
  options: { text: -p -l -r --pattern --lang --rewrite }
  when: { -U|--update-all|-i: write... +writes }

sed gsed:
  does: sed read...
  options:
    sed: -e --expression
    text: --line-length
    attached: -i -I --in-place
    # BSD's -l takes no value, and its -i always takes one.
    undescribed: -f --file -l
  when:
    -i|-I|--in-place -e|--expression: edit...
    -i|-I|--in-place first=,.*,~,bak,_bak: text sed edit...
    -i|-I|--in-place: sed edit...
    -e|--expression: read...
sd:
  does: text text edit...
awk gawk mawk nawk:
  does: awk read...
  options:
    text: -F -v --field-separator --assign
    undescribed: -f -e -E -i -l -o -p -d -D -W --file --source --exec --include --load --profile
      --pretty-print --dump-variables --debug
jq gojq jaq:
  does: jq read...
  options: { pair: --arg --argjson, pair-read: --slurpfile --rawfile, text: --indent, read: -f --from-file }
  when:
    -i|--in-place: jq edit...
    -f|--from-file: read...
yq:
  does: mention...
  options: { text: -o -p -I --output-format --input-format, undescribed: -s --split-exp }
  when:
    arg=*load*(*: +undescribed
    arg=*env(*token*,*env(*secret*,*env(*password*,*env(*_key*: +credential
    -i|--inplace|--in-place first=e,eval,ea,eval-all: text text edit...
    -i|--inplace|--in-place: text edit...
xmllint:
  does: read...
  options: { text: --xpath, replace: -o --output, undescribed: --shell }
pdftotext:
  does: read replace
  whole_options: true
  options: { text: -f -l }
pdfinfo identify ffprobe mediainfo: mention...
man info apropos whatis tldr:
  options: { shell: -P --pager, undescribed: -H --html -C -o --output, read: -l }
pbcopy: nothing
