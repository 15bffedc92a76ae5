# Tables. In each, the first row that matches counts.

# Variables that change which code a harmless program runs, or where it writes.
$variables:
  settings:
    PATH: search-path
    PAGER *_PAGER MANPAGER EDITOR VISUAL *_EDITOR BROWSER GH_BROWSER GIT_SSH GIT_SSH_COMMAND *_ASKPASS: shell
    GIT_EXTERNAL_DIFF GIT_PROXY_COMMAND PROMPT_COMMAND RSYNC_RSH RSYNC_CONNECT_PROG FCEDIT SHELL: shell
    CC CXX LD AR CPP RUSTC RUSTDOC RUSTC_WRAPPER RUSTC_WORKSPACE_WRAPPER CARGO_BUILD_RUSTC*: program
    PYTHONPATH NODE_PATH RUBYLIB CLASSPATH GOWORK BUNDLE_GEMFILE VIRTUAL_ENV UV_PROJECT_ENVIRONMENT: project
    GIT_DIR GIT_WORK_TREE GIT_COMMON_DIR: project
    GIT_INDEX_FILE GIT_OBJECT_DIRECTORY HISTFILE SSLKEYLOGFILE CARGO_TARGET_DIR GOCACHE GOBIN TMPDIR: write
    GIT_TRACE* COVERAGE_FILE: project
    GIT_CONFIG_GLOBAL GIT_CONFIG_SYSTEM: undescribed
    NODE_OPTIONS GOFLAGS RUSTFLAGS RUSTDOCFLAGS PYTEST_ADDOPTS JAVA_TOOL_OPTIONS *JAVA_OPTIONS JAVA_OPTS: flags
    MAVEN_OPTS GRADLE_OPTS CFLAGS CXXFLAGS LDFLAGS MAKEFLAGS CGO_*FLAGS RUBYOPT: flags
    http_proxy https_proxy all_proxy HTTP_PROXY HTTPS_PROXY ALL_PROXY GH_HOST GOPROXY: +undescribed
    LD_* DYLD_* BASH_ENV BASH_FUNC_* BASH_ALIASES BASH_CMDS SHELLOPTS BASHOPTS PS0 PS1 PS2 PS4 CDPATH: +undescribed
    GLOBIGNORE ZDOTDIR HOME XDG_CONFIG_HOME GCONV_PATH LESSOPEN LESSCLOSE MANOPT TAR_OPTIONS ZIPOPT: +undescribed
    GIT_CONFIG GIT_CONFIG_COUNT GIT_CONFIG_KEY_* GIT_CONFIG_PARAMETERS GIT_EXEC_PATH GIT_TEMPLATE_DIR: +undescribed
    GIT_ALLOW_PROTOCOL PYTHONSTARTUP PYTHONHOME PYTHONINSPECT PYTHONBREAKPOINT PYTHONUSERBASE: +undescribed
    PERL5OPT PERL5LIB PERLLIB PERL5DB MAKEFILES RIPGREP_CONFIG_PATH BAT_CONFIG_PATH CURL_HOME WGETRC: +undescribed
    CARGO_HOME CARGO_ALIAS_* CARGO_TARGET_*_RUNNER CARGO_TARGET_*_LINKER GOROOT GOENV PSQLRC AWKPATH: +undescribed
    npm_config_script_shell NPM_CONFIG_SCRIPT_SHELL npm_config_node_options NPM_CONFIG_NODE_OPTIONS: +undescribed
    npm_config_registry NPM_CONFIG_REGISTRY npm_config_userconfig NPM_CONFIG_USERCONFIG: +undescribed
    PIP_*INDEX_URL UV_*INDEX* GH_CONFIG_DIR DOCKER_CONFIG SNECK_*: +undescribed
    USERPROFILE APPDATA LOCALAPPDATA COMSPEC PATHEXT PSMODULEPATH PSModulePath DOTNET_STARTUP_HOOKS: +undescribed
    COR_PROFILER* CORECLR_PROFILER* DOTNET_PROFILER* DOTNET_ADDITIONAL_DEPS APPDOMAIN_MANAGER_*: +undescribed

# Variables whose value is a credential, so that printing one reads it.
$secrets:
  settings:
    "*PUBLIC_* *PUBLISHABLE_* *CACHE_KEY *_FILE *_PATH *_DIR *_NAME *_ARN *APPLICATION_CREDENTIALS": text
    "*TOKEN *_TOKEN_* *SECRET *SECRET_* *SECRETS *PASSWORD *PASSWD *PASSPHRASE *_PASS *_PWD *_PAT": +credential
    "*_KEY *APIKEY *_KEY_BASE *CREDENTIALS *_AUTH *_JWT *COOKIE *MNEMONIC SSHPASS BW_SESSION *WEBHOOK_URL": +credential
    "*DATABASE_URL *DB_URL *DB_URI POSTGRES*_URL REDIS_URL MONGO*_URI MONGO*_URL *_DSN *CONNECTION_STRING": +credential

# What the environment may be searched for unasked, since no secret is named after it.
$plain-variables:
  settings:
    "*PROXY *PATH *HOME *_DIR *_ENV *_REGION *_PROFILE *_VERSION *_LEVEL *_PORT *_HOST *FLAGS *_OPTS *_OPTIONS": text
    SHELL TERM *COLOR* LANG LC LC_* LOCALE TZ EDITOR VISUAL PAGER DISPLAY WAYLAND XDG XDG_* TMP TEMP TMPDIR: text
    USER LOGNAME HOSTNAME SHLVL DEBUG LD DYLD CUDA* PYTHON* PYENV* VIRTUAL* VENV CONDA NODE NVM JAVA JDK: text
    GOROOT GOOS GOARCH GOBIN GO*CACHE GOPRIVATE GOTOOLCHAIN CGO* RUST RUST_* RUSTUP* CC CXX SSH_AUTH_SOCK: text

# Parts of a variable such as NODE_OPTIONS that load code or start a program.
$flags:
  settings:
    -r --require* --import* --loader* --experimental-loader* --env-file* --inspect* -r* -I/*: +undescribed
    "*-toolexec* *-exec* *-vettool* *-overlay* *-extld* *linker* *-javaagent* *-agentlib* *-agentpath*": +undescribed
    "*OnError* *OnOutOfMemoryError* -fplugin* -wrapper -B* --eval* -p --basetemp* *SHELL=* *;* *`* *$(*": +undescribed

# Keys for `git -c`. Any other is undescribed.
$git-settings:
  settings:
    core.pager pager.* core.editor sequence.editor core.sshcommand diff.external core.fsmonitor: shell
    user.* author.* committer.* color.* advice.* log.* format.pretty status.* column.* grep.* i18n.*: text
    core.quotepath core.autocrlf core.eol core.safecrlf core.filemode core.ignorecase core.abbrev: text
    core.longpaths core.whitespace core.commentchar commit.gpgsign tag.gpgsign init.defaultbranch: text
    diff.noprefix diff.renames diff.renamelimit diff.algorithm diff.context diff.mnemonicprefix: text
    merge.conflictstyle merge.ff pull.rebase pull.ff rebase.auto* rerere.enabled gc.auto protocol.version: text
    safe.directory: text
    credential.helper core.askpass: shell

# The words in a task's name. A task with none of them is undescribed.
$tasks:
  settings:
    deploy* publish* push upload ship promote rollout rollback: +publish
    install reinstall uninstall setup bootstrap upgrade: +install
    destroy drop reset wipe nuke purge prune delete remove rm teardown truncate distclean mrproper: +discard
    migrate migration migrations seed db database kill stop down restart login exec: +undescribed
    assemble: +task
    release: +publish
    build*: +task
    prod production staging live: +publish
    test* spec specs e2e unit integration it cover* cov bench* smoke vitest jest pytest: +task
    rebuild compile bundle package pack jar dist all default clean* gen generate* codegen: +task
    lint* *lint check* verify validate vet clippy analy* audit ci typecheck* types type tsc mypy knip: +task
    fmt format* prettier biome ruff style spotless detekt fix tidy doc docs javadoc help tasks dependencies routes: +task

# Those of the words above that say too little beside an unknown word, as in `sync-all`. Beside
# `clean`, every word must be known.
$vague-tasks:
  settings:
    all default clean* fix tidy it dist pack package types type tasks routes style dependencies: text

# Verbs that make the harmless word after them a mere object, as in `send-test-email`.
$task-verbs:
  settings:
    send notify erase flush clear restore revoke overwrite rotate apply sync import load provision: text

# Words that only say which part of the project a task is for.
$task-qualifiers:
  settings:
    cache caches deps modules node out output outputs tmp temp artifacts obj objs objects bin binaries: text
    target targets generated pyc pycache egg eggs logs reports deep full local dev debug fast quick only: text
    js ts py python go rust java css html wasm proto mocks code src lib libs imports mod sum formatting: text
    app apps web ui cli core client server api frontend backend site packages workspace workspaces: text
    android ios linux windows mac macos darwin native assets examples project and up run pre post auto: text
    shadow boot fat sources watch lib* whitespace typos headers pods next 0* 1* 2* 3* 4* 5* 6* 7* 8* 9*: text

# The words in the name of a task's option or variable.
$task-options:
  settings:
    no skip dry without disable cache* unused redundant duplicate mocks modules import* comments: text
    suppressions: text
    filter grep run after on lint rule rules warn allow deny exclude ignore: text
    deploy publish push upload: +publish
    drop* destroy wipe nuke purge truncate flush delete reset* recreatedb prune: +discard

# Tasks that use the services which their variables and options name.
$connecting-tasks:
  settings:
    test* *test spec specs rspec e2e integration it smoke bench* cover* cov verify: +publish
    jest mocha ava tap playwright cypress karma jasmine phpunit pest tox nox ginkgo gotestsum bats: +publish
    build* compile bundle: text
    t ci all clean*: +publish

# Variables that point any task at a database or a machine, and schemes that do.
$stores:
  settings:
    "*DATABASE_URL *DATABASE_URI *DB_URL *DB_URI *DATASOURCE_URL *JDBC_URL *CONNECTION_STRING* CONNECTIONSTRINGS_*": +publish
    PGHOST PGHOSTADDR *DB_HOST *DB_SERVER *DATABASE_HOST *SQL_HOST *POSTGRES_HOST *REDIS_HOST *MONGO*_HOST DOCKER_HOST: +publish
    "*POSTGRES*_URL *REDIS_URL *MONGO*_URI *MONGO*_URL *BROKERS *BOOTSTRAP_SERVERS": +publish
$store-schemes:
  settings:
    postgres* mysql* mariadb* mssql* sqlserver oracle* cockroach* mongodb* redis* valkey* amqp* kafka nats: text
    clickhouse* cassandra neo4j* bolt* libsql snowflake prisma* s3 gs: text

# Variables that point a connecting task at a service. So does any other that holds a URL.
$services:
  settings:
    "*PROXY *MIRROR* *REGISTRY* *INDEX* *DOWNLOAD* *DIST_* *REPO* *SUMDB OTEL_* SENTRY_* *CACHE*": text
    HOST *_HOST *_HOSTS *_HOSTNAME *_ADDR *_ENDPOINT *_URL *_URI *_DSN: +publish

# Variables that choose a stage, and the stages that other people depend on.
$stages:
  settings:
    ENV *_ENV *ENVIRONMENT STAGE *_STAGE *PROFILE *PROFILES_ACTIVE *SETTINGS_MODULE KUBECONFIG *_CONTEXT PGSERVICE: text
$live-stages:
  settings:
    prod production prd staging live: text

# Endpoints and mutations of a forge's API that a yes can cover as a kind. N is a number.
$routine-requests:
  settings:
    "*/comments */comments/N */replies */reactions */labels */assignees */requested_reviewers": text
    "*/issues */issues/N */pulls */pulls/N */notes */notes/N */discussions": text
    resolveReviewThread unresolveReviewThread addComment addReaction addPullRequestReviewThreadReply: text

# What `ssh -o` may set, and still be no more than a visit to that host.
$plain-ssh-options:
  settings:
    batchmode connect* control* identit* loglevel serveralive* stricthostkeychecking user userknownhostsfile: text
    passwordauthentication preferredauthentications requesttty compression: text

# Where a program named by its path is taken to be the real one.
$system-directories:
  settings:
    /bin /sbin /usr/bin /usr/sbin /usr/local/bin /usr/local/sbin /usr/local/*/bin /usr/lib/*/bin /snap/bin: text
    /opt/*/bin /home/linuxbrew/.linuxbrew/bin /run/current-system/sw/bin /nix/store/*/bin: text
    /c/windows /c/windows/system32 /c/windows/system32/windowspowershell/v1.0 /c/windows/system32/openssh: text
    /c/program*files/* /c/program*files*(x86)/* /opt/microsoft/powershell/* /mnt/c/windows/system32: text

# The same, if the directory is in the workspace or the user's home.
$tool-directories:
  settings:
    "*/node_modules/.bin */*venv*/bin */env/bin */vendor/bin */.tox/*/bin */.cargo/bin */go/bin": text
    "*/.local/bin */.bun/bin */.deno/bin */.volta/bin */.nvm/*/bin */shims */mise/installs/* */.dotnet": text
    "*/.rustup/*/bin */*conda*/bin */.pyenv/*/bin */.sdkman/*/bin */.local/share/pnpm */Library/pnpm": text
    "*/*venv*/scripts */env/scripts */appdata/local/programs/* */appdata/roaming/npm */*conda*/scripts": text

# Programs that are batch files on Windows, beside those of JavaScript.
$batch-programs:
  settings:
    npm npx pnpm yarn mvn mvnw gradle gradlew az gcloud code composer flutter conda bundle gem: text
