# Task runners, version managers and tools that serve any language.

make gmake:
  does: task... +task
  options:
    attached: -l -O
    text: -o -W
    directory: -C --directory
    project: -f -I --file --makefile --include-dir
    undescribed: -E --eval
  when:
    -p|--print-data-base: +environment
    -f=/*|--file|--makefile: +undescribed
    -f no(-f=makefile*,*/makefile,*.mk): +undescribed
    -j first=0*,1*,2*,3*,4*,5*,6*,7*,8*,9*: text task... +task
just:
  does: task task-argument... +task
  options:
    project: -f --justfile
    directory: -d --working-directory
    text: -s --show
    undescribed: -c --command --shell --set --shell-arg --chooser
  when: { -l|--list|--summary|-s|--show|--dump|-n|--dry-run: text... +reads }
task go-task mage rake invoke inv poe xc:
  does: task task-argument... +task
  options: { directory: -d -C --dir, project: -t -f --taskfile, undescribed: -e -E --execute -g -r }
  when: { -l|--list|--list-all|-T|--tasks args=0: text... +reads }
mise rtx:
  does: task task-argument...
  shared: { directory: -C --cd }
  commands:
    run r: task task-argument... +task
    exec x:
      does: command
      options: { shell: -c --command }
    ls list current which where doctor version ls-remote outdated latest registry bin-paths: nothing
    tasks task:
      commands: { ls list info deps: nothing, run: task task-argument... +task }
    install i use u upgrade up uninstall prune self-update implode plugins: +install
    trust set settings: +runs-later
    env: +credential
asdf nvm fnm pyenv rbenv nodenv volta sdk:
  commands:
    list ls current which where version versions use: nothing
    "*": +install
pre-commit prek lefthook:
  commands:
    run validate-config validate: +task
    install uninstall: +runs-later
    autoupdate: +install
bazel bazelisk buck2:
  shared: { undescribed: --run_under }
  commands:
    build test query cquery aquery coverage info version clean targets: text... +task
cmake:
  does: +task
  whole_options: true
  options: { project: -S -B, text: -G -D -j, task: -t --target, undescribed: -E -P -C }
  when: { --install: +install }
ninja:
  does: task... +task
  options: { directory: -C, text: -j -k, project: -f }
meson:
  commands: { setup compile test configure: +task, install: +install }
ctest:
  does: +task
  options: { text: -R -E -j -L, undescribed: -S --script --build-and-test }
shellcheck hadolint yamllint vale codespell typos lychee cppcheck checkov tfsec tflint gitleaks semgrep bats: +task
shfmt clang-format clang-tidy taplo dprint stylua sqlfluff buildifier yamlfmt treefmt: +task
protoc:
  does: +task
  options: { undescribed: --plugin }
buf sqlc:
  commands: { lint build format breaking generate compile vet diff: +task, push: +publish }
hugo:
  shared: { flag: --cleanDestinationDir, project: -d --destination }
  commands:
    build:
      does: +task
      when: { --cleanDestinationDir -d|--destination: +discard }
    deploy: +publish
mdbook mkdocs jekyll:
  shared: { output: -d --site-dir --dest-dir --destination }
  commands: { build test: +task, deploy gh-deploy: +publish }
