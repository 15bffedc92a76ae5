# Every program in this file may also be run through npx, pnpm exec, yarn and bunx.

node nodejs tsx ts-node:
  does: rest via:interpreter
  options:
    javascript: -e -p --eval --print
    run: -r --require --import --loader --experimental-loader
    read: --env-file
    task: --run
  when:
    -v args=0: nothing
    --test|--run no(-e|-p|--eval|--print): project... +task
    -e|-p|--eval|--print unlisted: +undescribed
    -c|--check no(-e|-p|--eval|--print): read...
npx pnpx bunx:
  does: tool
  options:
    flag: -y --yes --no --no-install -q --quiet --bun --prefer-offline --offline
    text: -w --workspace
    shell: -c --call
    undescribed: -p --package
npm:
  shared:
    flag: -s --silent -ws --workspaces --if-present
    text: -w --workspace --loglevel
    directory: -C --prefix
    undescribed: --script-shell --node-options --userconfig --registry
  commands:
    test t tst: +task
    run run-script rum urn: task project...
    exec x:
      does: tool
      options: { flag: -y --yes --no, shell: -c --call, undescribed: -p --package }
    ls list ll la why explain root prefix bin help query fund doctor: +reads
    view info show v search s find outdated ping whoami diff sbom find-dupes: nothing
    version:
      when: { args>0: +publish }
    pack: +task
    audit:
      when: { arg=fix: +install }
    config c get:
      does: text...
      when:
        first=set arg=*auth*,*token*,*password* args=3: text text secret +credential
        arg=*auth*,*token*,*password*: +credential
        first=set,delete,rm,edit,fix: +runs-later
    pkg:
      commands: { get: +reads }
    cache:
      commands: { ls verify: nothing }
    install i in add ci clean-install update up upgrade uninstall remove rm un link rebuild dedupe prune: +install
    publish unpublish deprecate dist-tag owner access: +publish
    login adduser token: +credential
pnpm yarn:
  does: script
  when: { args=0 no(-v): text +install }
  shared:
    flag: -r -w -s --recursive --silent --workspace-root --parallel --stream --if-present --no-bail
    text: -F --filter --reporter --workspace-concurrency
    directory: -C --dir --cwd
    undescribed: --config.script-shell --script-shell --shell-mode
  commands:
    run: script
    test t: +task
    exec: command
    workspace: text rest via:again
    workspaces:
      commands:
        list info: +reads
        run: script
        foreach:
          does: rest via:again
          options: { text: -j --from --include --exclude }
    ls list ll why root bin licenses outdated view info help: +reads
    pack: +task
    audit:
      when: { --fix: +install }
    config:
      commands: { get list: nothing, "*": +runs-later }
    store cache:
      commands: { path status dir list: nothing }
    install i add update up upgrade remove rm uninstall link unlink rebuild dedupe prune import: +install
    dlx: tool +install
    create global patch approve-builds self-update env set: +install
    publish unpublish deploy npm: +publish
    login: +credential
bun:
  does: script
  options: { code: -e -p --eval --print }
  shared: { flag: --bun --silent, text: -F --filter, directory: --cwd, run: --preload }
  commands:
    run: script
    test:
      does: +task
      options: { text: -t --test-name-pattern --timeout }
    build: +task
    x: tool
    outdated why info audit: +reads
    pm:
      commands: { ls bin: +reads }
    install i add a update remove rm link upgrade create: +install
    publish: +publish
deno:
  commands:
    test check lint fmt doc bench info coverage compile: +task
    task: task project...
    install add remove upgrade: +install
    publish deploy: +publish
corepack: +install
turbo lerna:
  does: task... +task
  shared: { text: -F --filter --scope --concurrency --output-logs --log-order --ui, directory: --cwd }
  commands: { run: task... +task, ls list: +reads }
nx:
  does: task text...
  shared: { task: -t --target --targets, text: -p --projects --base --head --parallel }
  commands:
    run: task text...
    run-many affected: task... +task
    show list report graph: +reads
npm-run-all run-s run-p: task...
concurrently:
  does: shell...
  options: { text: -n -c -p --names --prefix-colors --prefix }
wait-on: text...
cross-env:
  does: command via:env
rimraf del-cli: delete-tree...
tsc tsgo vue-tsc svelte-check tsd attw publint esbuild rollup swc babel unbuild: +task
tsup tsdown webpack rspack:
  does: +task
  when: { --clean|--output-clean -d|-o|--out-dir|--output-path: +discard }
eslint eslint_d oxlint stylelint markdownlint markdownlint-cli2 standard xo commitlint cspell lint-staged: +task
knip madge depcheck depcruise ts-prune jscpd size-limit typedoc tailwindcss postcss sass graphql-codegen: +task
tsc-alias api-extractor syncpack sherif license-checker sort-package-json openapi-typescript: +task
prettier oxfmt:
  does: +task
  options: { text: --parser --log-level }
biome ultracite:
  commands: { check lint format ci fix explain version: +task }
jest vitest mocha ava tap uvu jasmine karma:
  does: +task
  options: { text: -t -g --testNamePattern --testPathPattern --grep --reporter --project, output: --coverage.reportsDirectory }
c8 nyc: command
playwright cypress:
  commands:
    test run:
      does: +task
      options: { text: -g --grep --project --reporter, output: --output, secret: --key }
      when: { --record: +upload }
    install install-deps: +install
vite next nuxt nuxi astro svelte-kit remix react-router react-scripts ng nest vue-cli-service parcel gatsby expo:
  shared: { output: --outDir --output-path --output-dir }
  commands:
    build lint test check sync typecheck typegen prepare info version export: +task
    deploy publish: +publish
storybook docusaurus vitepress:
  shared: { output: -o --output-dir --out-dir --outDir }
  commands: { build: +task }
prisma:
  commands:
    generate validate format version: +task
    migrate:
      commands: { status diff: +task, "*": +discard }
    db: +discard
drizzle-kit:
  commands: { generate check: +task, push drop migrate: +discard }
changeset:
  commands: { status: +reads, publish: +publish }
