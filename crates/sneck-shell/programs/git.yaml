git:
  options:
    flag: -P -p --no-pager --paginate --no-optional-locks --no-replace-objects --bare
    directory: -C --work-tree
    project: --git-dir
    git-setting: -c
    undescribed: --exec-path --config-env
  shared:
    flag: --literal-pathspecs
    replace: --output
    undescribed: --upload-pack --receive-pack --ext-diff --open-files-in-pager --unsafe-paths
  commands:
    status:
      does: +reads
      when: { -v|--verbose: revision... +reads +shows }
    ls-tree check-ignore check-attr check-ref-format count-objects verify-commit verify-tag: +reads
    verify-pack show-ref show-branch for-each-ref cherry shortlog var version stripspace patch-id: +reads
    help:
      options: { undescribed: -w --web }
    merge-base: +reads =token
    rev-list:
      does: +reads
      options: { flag: --count --all --reverse --no-merges --first-parent, text: -n --max-count --max-parents }
      when: { no(unlisted): =token }
    describe name-rev: +reads =name
    rev-parse:
      does: +reads
      options: { flag: -q --quiet --verify --short --abbrev-ref --symbolic-full-name --git-dir --git-common-dir }
      when:
        --show-toplevel args=0 no(unlisted): =workspace
        no(unlisted): =name
    ls-files: list... +reads =paths
    diff:
      does: revision... +reads
      options: &diff
        text: >-
          -S -G -I -l --src-prefix --dst-prefix --word-diff-regex --ignore-matching-lines --anchored
          --diff-filter --diff-algorithm --find-object --skip-to --rotate-to --inter-hunk-context
          --ws-error-highlight
        attached: -U -M -C --word-diff
        read: -O
        undescribed: --line-prefix
      when:
        --no-index: search...
        --name-only: =paths
        no(-s|--no-patch|--quiet|--raw|--stat|--numstat|--shortstat|--summary|--name-status): +shows
    diff-tree diff-index diff-files:
      does: revision... +reads
      options: *diff
      when: { --name-only: =paths }
    log whatchanged:
      does: revision... +reads
      options: &log
        text: >-
          -n -S -G -L --grep --author --committer --since --until --after --before --max-count --skip
          --date --encoding --glob --exclude --grep-reflog --decorate-refs --decorate-refs-exclude
          --since-as-filter --min-age --max-age
        attached: --format --pretty -U -M -C --decorate
        flag: --all --reverse --no-merges --first-parent
        read: --contents -O
      when:
        --format=%h|--pretty=%h,format:%h no(unlisted): =token
    show range-diff merge-tree:
      does: revision... +reads
      options: *log
      shared: *diff
      when:
        no(-s|--no-patch|--quiet|--raw|--stat|--numstat|--shortstat|--summary|--name-status|--name-only): +shows
    blame annotate:
      does: mention... +reads
      options: *log
    cat-file:
      does: revision... +reads
      options: { flag: --batch }
      when: { no(-t|-s|-e|--batch-check): +shows }
    grep:
      does: text pathspec... +reads +shows
      options:
        text: -e -A -B -C -m --after-context --before-context --context --max-count --max-depth --threads
        flag: -n -i -w -v -c -o -h -H -I -E -F -P --line-number --ignore-case
        read: -f
        undescribed: -O
      when:
        -e|-f -l|--name-only|--files-with-matches: pathspec... +reads +shows =paths
        -e|-f: pathspec... +reads +shows
        -l|--name-only|--files-with-matches: =paths
    hash-object: read...
    fsck: +reads
    ls-remote: remote +reads
    archive:
      does: revision... +reads +shows
      options:
        text: --format --prefix --mtime --add-virtual-file
        flag: -v --verbose --worktree-attributes
        read: --add-file
        replace: -o
        undescribed: --remote --exec
    format-patch:
      does: revision... +writes +shows
      options: { write: -o --output-directory }
    bundle:
      commands: { create: replace, verify list-heads: read }
    mv:
      does: text... +writes via:move
      when: { -f|--force: +discard }
    add stage write-tree commit-tree mktree pack-refs repack commit-graph: +writes
    update-index interpret-trailers: +writes
    rerere:
      commands: { status diff remaining: +reads, clear forget: +discard }
    commit:
      does: +writes
      options: { text: -m -c -C --message --author --date --fixup --squash --trailer, read: -F -t --file }
    merge cherry-pick revert am:
      does: +writes
      options: { text: -m -X -s --message --strategy, read: -F }
      when: { --skip: +discard }
    apply:
      does: read... +writes
      options: { text: -p, project: --directory }
    rebase:
      does: +writes
      options: { text: -X -s --onto, shell: -x --exec }
      when: { --skip: +discard }
    init:
      does: make-directory...?
      options: { text: -b --initial-branch, undescribed: --template --separate-git-dir }
    clone:
      does: remote text via:clone
      options:
        text: -b -o -j --branch --depth --origin --filter --reference
        git-setting: -c --config
        undescribed: -u --template --separate-git-dir
    fetch pull:
      does: remote +writes
      options: { flag: --prune --no-tags, text: -j -X -s --depth --deepen --filter --shallow-since }
      when:
        arg=+*:* no(arg=*:refs/remotes/*): +discard
        -f|--force|-u|--update-head-ok arg=*:*: +discard
        -P|--prune-tags: +discard
    push:
      does: remote text... +publish
      options: { text: -o --push-option --repo, undescribed: --exec }
      when:
        -n|--dry-run no(--no-dry-run): remote text... +reads
        -f|--force|--force-with-lease|--mirror|-d|--delete|--prune: +discard
        arg=+*,:*: +discard
    checkout:
      does: text +writes via:checkout
      options: { text: -b -B --orphan, undescribed: --pathspec-from-file }
      when:
        -f|--force|-p|--patch|--ours|--theirs|-B|-m|--merge: write... +writes +discard
        -b|--orphan|--detach|-t|--track: text... +writes
        -- args>0: write... +writes +discard
        args>1: text write... +writes +discard
    switch:
      does: +writes
      options: { text: -c --create }
      when: { -f|--force|--discard-changes|-C|--force-create: +discard }
    restore:
      does: write... +writes +discard
      options: { text: -s --source }
      when: { -S|--staged no(-W|--worktree): text... +writes }
    reset:
      does: +writes
      when: { --hard|--merge|--keep: +discard }
    rm:
      does: delete... +writes
      when:
        --cached|-n|--dry-run: text... +writes
        -f|--force: +discard
        -r: delete-tree... +writes
    clean:
      does: text... +writes +discard
      options: { text: -e --exclude }
      when: { -n|--dry-run no(--no-dry-run): text... +reads }
    stash:
      does: +writes
      options: { text: -m --message }
      commands:
        list show: revision... +reads
        drop clear: +writes +discard
    branch:
      does: +reads
      options: { text: -u --sort --format --points-at }
      when:
        -D|-M|-C|-f|--force: text... +writes +discard
        --show-current: =name
        -l|--list|-a|-r|--contains|--merged|--no-merged no(-d|--delete): text... +reads
        args>0: text... +writes
    tag:
      does: +reads
      options: { text: -m --message --sort --format --points-at, read: -F }
      when:
        -d|--delete|-f|--force: +discard
        args>0 no(-l|--list|--contains): text... +writes
    remote:
      commands:
        show get-url: +reads
        update prune set-head: +writes
        add set-url rename set-branches: +runs-later
        remove rm: +discard
    config:
      does: text... +reads
      options: { read: -f --file, text: --type --default }
      when:
        first=get,list: text... +reads
        --get|--get-all|--get-regexp|--get-urlmatch|-l|--list: text... +reads
        first=user.name,user.email args=2 no(unlisted) no(-f|--file|-e|--edit|--rename-section): text... +writes
        -e|--edit|--unset|--unset-all|--remove-section|--rename-section: +runs-later
        args>1|first=edit: +runs-later
    worktree:
      commands:
        list: +reads
        add:
          does: make-directory text +writes
          options: { text: -b --reason, undescribed: -B }
        prune lock unlock repair: +writes
        move: write write
        remove:
          does: text via:worktree
          when: { -f|--force: +discard }
    submodule:
      commands:
        status summary: +reads
        init sync update:
          does: +writes
          when: { -f|--force: +discard }
        add: +install
        deinit: +discard
        foreach: rest via:joined
    bisect:
      does: +writes
      commands: { run: command, visualize view: +undescribed }
    notes:
      commands: { list show: +reads, add append: +writes, remove prune: +discard }
    reflog:
      does: revision... +reads
      commands:
        expire delete:
          does: +discard
          when: { -n|--dry-run no(--no-dry-run): text... +reads }
        drop: +discard
    gc:
      does: +writes
      when: { --prune|--aggressive: +discard }
    symbolic-ref:
      does: +reads =name
      when: { -d|--delete|args>1: +discard }
    sparse-checkout:
      commands: { list: +reads }
    lfs:
      commands:
        ls-files status env version: +reads
        fetch pull track checkout: +writes
        push: +publish
        prune migrate: +discard
    prune update-ref filter-branch filter-repo replace read-tree checkout-index: +discard
    send-email send-pack svn p4: +publish
    credential credential-*: +credential
    maintenance: +runs-later
hg:
  commands:
    status st log diff annotate blame branches heads summary id root cat files: +reads
    add commit ci pull: +writes
    push: +publish
    revert purge strip rollback: +discard
svn:
  commands:
    status st log diff info blame list ls cat: +reads
    commit ci import: +publish
    revert delete rm: +discard
jj:
  options: { flag: --no-pager }
  commands:
    status st log diff show evolog root: +reads
    new describe desc commit squash edit rebase: +writes
    abandon restore: +discard
    git:
      commands: { fetch: +writes, push: +publish }
    bookmark op operation file:
      commands: { list log show: +reads }
