# Every program in this file may also be run as `python -m NAME`.

python pypy py:
  does: rest via:python
  options: { python: -c, tool: -m, text: -W -X, undescribed: -i }
  when: { -V args=0: nothing }
pip:
  options: { flag: -q --quiet --no-cache-dir --disable-pip-version-check }
  commands:
    list show freeze check index inspect debug help: nothing
    config cache:
      commands: { list get dir info: nothing }
    install uninstall download wheel: +install
uv:
  shared: { flag: -q --quiet --offline --no-cache, directory: --directory, project: --project }
  commands:
    run:
      does: command
      options:
        flag: --frozen --locked --no-sync --all-extras --all-groups --all-packages --dev --no-dev --active
          --isolated --no-project
        text: -p --python --extra --group --package --only-group
        read: --env-file
        tool: -m --module
        undescribed: --with --with-requirements --with-editable --script
    pip:
      commands: { list show freeze check tree: nothing, compile: +task, "*": +install }
    python cache:
      commands: { list find dir: nothing, "*": +install }
    tool:
      commands:
        list find dir: nothing
        "*": { does: +install, when: { "arg=sneck,sneck@*": +control } }
    tree version help: +reads
    build lock export format: +task
    venv:
      does: make-directory +writes
      when: { -c|--clear: delete-tree +writes }
    sync add remove self: +install
    publish:
      does: +publish
      options: { secret: -p -t --password --token }
uvx pipx:
  does: +install
  when: { first=list args=1: nothing, "arg=sneck,sneck@*": +control }
poetry pdm pipenv rye hatch pixi:
  shared: { directory: -C --directory }
  commands:
    run: script
    show list check graph about version info: +reads
    build lock export test fmt lint: +task
    env:
      commands: { info list show: nothing }
    install add remove update sync uninstall self: +install
    config:
      does: +undescribed
      when: { "first=*token*,*password,http-basic.* args>1": text... secret +credential }
    publish:
      does: +publish
      options: { secret: -p -P -a --password --auth }
conda mamba micromamba:
  commands:
    list info search activate deactivate: nothing
    run:
      does: command
      options: { text: -n -p --name --prefix, flag: --no-capture-output --live-stream }
    env:
      commands: { list export: nothing, "*": +install }
    "*": +install
deactivate: nothing
venv virtualenv:
  does: make-directory...
  when: { --clear: delete-tree... }
pytest py.test:
  does: +task
  options: { text: -k -m -n -p -W --tb --maxfail --timeout --durations, delete-tree: --basetemp, undescribed: --pastebin }
unittest nose2 doctest mypy dmypy pyright basedpyright pyre pytype ty pyrefly pylint flake8 pyflakes: +task
pycodestyle pydocstyle bandit vulture black isort autopep8 yapf autoflake pyupgrade ruff radon deptry: +task
py_compile compileall build sphinx-build pip-audit pip-compile pipdeptree cython lint-imports: +task
tox nox:
  does: +task
  options: { task-argument: -e -s --session, undescribed: -x --override }
  when:
    first=exec,e: +undescribed
coverage:
  commands:
    run:
      does: run rest
      options: { tool: -m, text: --source --include --omit }
    report html xml json combine erase lcov: +task
maturin:
  commands: { build: +task, develop: +install, publish upload: +publish }
twine:
  shared: { secret: -p --password }
  commands: { check: read..., upload: +publish }
json.tool: read replace
django-admin manage.py django:
  local: true
  commands:
    test check showmigrations makemigrations sqlmigrate diffsettings version: +task
    flush migrate reset_db: +discard
alembic:
  commands: { current history heads check show branches: +task, upgrade downgrade stamp: +discard }
