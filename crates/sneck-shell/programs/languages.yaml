# Rust, Go, the JVM, .NET, Ruby, PHP, C and others.

cargo:
  shared:
    flag: -q -v --quiet --verbose --locked --offline --frozen
    text: -p -j -F --package --features --target --profile --jobs --color --bin --test --example --exclude
    project: --manifest-path
    write: --target-dir
    undescribed: --config
  commands:
    +*: rest via:again
    build b check c test t bench clippy fmt doc d fix nextest llvm-cov tarpaulin expand: +task
    audit deny machete udeps outdated semver-checks bloat sort shear mutants package fetch: +task
    generate-lockfile vendor geiger public-api criterion: +task
    hack:
      does: +task
      when:
        no(first=check,test,build,clippy,doc): +undescribed
    tree metadata version pkgid locate-project verify-project read-manifest search info help: +reads
    clean:
      does: +task +cleans
      options: { delete-tree: --target-dir }
    new init: make-directory...?
    insta:
      commands: { test accept pending-snapshots show: +task }
    miri:
      commands: { test: +task }
    xtask make: task task-argument...
    install uninstall add remove rm update upgrade binstall: +install
    publish yank owner release: +publish
    login: secret +credential
rustc rustdoc rustfmt clippy-driver:
  does: +task
  options: { text: --edition --explain --print --target --crate-type -C }
  when: { -C=link*: +undescribed }
rustup:
  commands:
    show which check: nothing
    run: text command
    toolchain target component override:
      commands: { list: nothing, "*": +install }
    "*": +install
wasm-pack trunk:
  commands: { build test: +task, publish: +publish }
sccache ccache:
  does: command

go:
  whole_options: true
  shared:
    text: -run -bench -skip -tags -count -timeout -p -parallel -gcflags -ldflags -f -fuzz -coverpkg
    directory: -C
    write: -o -coverprofile -cpuprofile -memprofile
    undescribed: -exec -toolexec -vettool -overlay
  commands:
    build test vet fmt fix:
      does: +task
      when: { -ldflags=*extld*: +undescribed }
    generate: +task
    list: +reads =name
    doc version help: +reads
    env:
      does: =name
      when: { -w|-u: +runs-later }
    mod work:
      commands: { tidy download verify why graph vendor init edit sync use: +task }
    clean:
      does: +task
      when: { -modcache|-i: +discard }
    tool:
      commands: { cover nm objdump covdata vet: +task, golangci-lint staticcheck: +task }
    get install: +install
gofmt goimports gofumpt golines gci:
  does: read...
  whole_options: true
  options: { text: -r -local }
  when: { -w: edit... }
golangci-lint staticcheck govulncheck gosec revive errcheck deadcode golint gocyclo dupl mockgen mockery: +task
gopls stringer benchstat ginkgo: +task
gotestsum:
  does: +task
  options: { undescribed: --raw-command --post-run-command }
goreleaser:
  commands: { check build: +task, release: +publish }

mvn mvnw mvnd:
  local: true
  does: task... +task
  whole_options: true
  options: { property: -D -P --define, text: -pl -T -rf --projects, project: -f -s --file --settings }
  when: { arg=clean: +cleans }
gradle gradlew:
  local: true
  does: task... +task
  when: { --scan: +upload }
  options: { property: -P -D, text: -x --tests --exclude-task --configuration --console, directory: -p --project-dir, undescribed: -I --init-script }
sbt ant lein mill:
  does: task... +task
java:
  does: +undescribed
  whole_options: true
  when: { -version args=0: nothing }
javac javap kotlinc scalac ktlint detekt scalafmt checkstyle google-java-format:
  does: +task
  whole_options: true
  options: { text: -cp -classpath, undescribed: -processor -processorpath }
jar:
  commands: { tf tvf: read... }

dotnet:
  commands:
    build test format clean restore pack list: +task
    add remove tool workload: +install
    nuget:
      does: +publish
      options: { secret: -k -p --api-key --password }
ruby:
  does: rest via:interpreter
  options: { code: -e, text: -I, undescribed: -r }
  when: { -v args=0: nothing, -c no(-e): read... }
perl:
  does: text... via:perl
  options: { perl: -e -E, attached: -i, flag: -p -n -l -w }
  strict: true
  when: { -v args=0: nothing }
php:
  does: rest via:interpreter
  options: { code: -r, text: -d }
  when: { -v|-m args=0: nothing, -l no(-r): read... }
lua luajit Rscript julia groovy elixir tclsh:
  does: rest via:interpreter
  options: { code: -e }
  when: { -v args=0: nothing }
bundle bundler:
  does: +install
  commands:
    exec: command
    list show info check outdated version: +reads
gem:
  commands: { list search info which env environment contents: nothing, build: +task, push yank: +publish, "*": +install }
artisan:
  local: true
  commands: { test about list route:list migrate:status: +task }
rails:
  local: true
  does: task task-argument...
  commands: { routes about: +task }
rspec rubocop standardrb brakeman phpunit pest phpstan psalm phpcs phpcbf php-cs-fixer pint:
  local: true
  does: +task
composer:
  does: task task-argument...
  commands:
    show outdated validate audit why licenses dump-autoload: +task
    run run-script: task task-argument...
    install update require remove global create-project: +install
mix: task task-argument...
gcc g++ cc c++ clang clang++ swiftc:
  does: +task
  whole_options: true
  options: { write: -o, text: -I -L -isystem -D -x, undescribed: -wrapper -fplugin -B -specs -Xclang }
pkg-config: nothing
swift zig dart flutter stack cabal dune gleam forge:
  commands:
    build test fmt format analyze check doctor version: +task
    install: +install
    publish upload: +publish
swiftlint swiftformat: +task
