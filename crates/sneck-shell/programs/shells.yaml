# Shells, and programs that run another command.

sh bash zsh dash ksh ash mksh rbash:
  does: rest via:shell
  options: { text: -o -O, run: --rcfile --init-file }
fish csh tcsh nu xonsh elvish:
  does: rest via:shell +undescribed
expect:
  does: rest via:interpreter
  options: { code: -c }
pwsh powershell: rest via:powershell
cmd: rest via:cmd
wsl: rest via:wsl
shopt setopt unsetopt:
  when:
    args>0 no(arg=nullglob,globstar,extglob,failglob,pipefail): +undescribed
hash:
  when: { -p: +undescribed }
history:
  when: { -c|-d|-w: +discard }
type which whereis whence where: text... =name
jobs:
  options: { undescribed: -x }
umask ulimit fg bg dirs times help caller rehash: nothing

env:
  does: command via:env
  options:
    flag: -i -0 -v --ignore-environment --null
    text: -u --unset
    directory: -C --chdir
    undescribed: -S --split-string -P
sudo doas pkexec run0:
  does: command via:env +system
  options:
    flag: -E -H -n -S -k -K -b -A -i -s -l -v -P --preserve-env --non-interactive --login
    text: -u -g -p -h -r -t -C -T -U --user --group
    directory: -D --chdir
  when: { -S: +secret-input }
su runuser sg:
  does: +system
  options: { shell: -c --command }
exec:
  does: command
  options: { flag: -c -l, text: -a }
nohup busybox toybox chronic unbuffer noglob nocorrect setsid:
  does: command
  options: { flag: -f -w -i -d -s }
time:
  does: command
  options: { flag: -p -v -l -a -q --verbose --portability, text: -f --format, replace: -o --output }
timeout gtimeout:
  does: text command
  options: { flag: -v --foreground --preserve-status --verbose, text: -s -k --signal --kill-after }
nice ionice:
  does: command
  options: { text: -n -c --adjustment --class, undescribed: -p }
stdbuf:
  does: command
  options: { text: -i -o -e --input --output --error }
taskset chrt:
  does: text command
  options: { flag: -c -f -r -b -i, undescribed: -p }
flock:
  does: write command
  options: { flag: -n -x -s -u -o, text: -w -E --timeout, shell: -c --command }
xvfb-run:
  does: command
  options: { flag: -a --auto-servernum, text: -s -n --server-args }
strace ltrace:
  does: command
  options: { flag: -f -c -t -T -r -y -q, text: -e -s, undescribed: -p -o -E }
valgrind: command
arch:
  does: command
  whole_options: true
  options: { flag: -x86_64 -arm64 -arm64e }
watch:
  does: rest via:joined +repeats
  options: { text: -n --interval }
hyperfine:
  does: shell... +repeats
  options:
    text: -w -r -m -M -n --warmup --runs --min-runs --max-runs --command-name --style
    shell: -p -s -c -S --prepare --setup --cleanup --conclude --shell --reference
    replace: --export-json --export-csv --export-markdown
    undescribed: -P -L --parameter-scan --parameter-list
xargs gxargs:
  does: command via:xargs
  options:
    flag: -0 -r -t -p -x -o --null --no-run-if-empty --verbose
    text: -I -J -n -L -P -s -d -E --max-args --max-procs --max-lines --delimiter
    attached: -i -l -e --replace
    read: -a --arg-file
parallel entr watchexec nodemon:
  does: rest via:joined +undescribed +repeats
  options: { text: -j --jobs }
script:
  does: write command
  options: { flag: -q -e -f -a, shell: -c --command }
chroot nsenter unshare bwrap firejail systemd-run setpriv capsh: +system
tmux:
  options: { text: -L -S }
  commands:
    ls list-* has has-session capture-pane capturep show-options: nothing
    kill-*: +system
screen:
  does: +undescribed
  when: { -ls|-list args=0: nothing }
direnv:
  commands:
    status version: nothing
    exec: text command
    allow: +runs-later
