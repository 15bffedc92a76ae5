docker podman nerdctl:
  options: { text: -c -H --context --host, flag: -D }
  commands:
    ps images logs version info stats top port diff history events search: nothing
    inspect: &inspect
      does: nothing
      options: { text: -f --format --type }
      when:
        "no(-f|--format) no(--type=image,network,volume)": +credential
        "-f=*env*,*.spec*|--format=*env*,*.spec*": +credential
        "-f=*.state*,*.network*,*.mounts*,*.id*,*.name*,*.image*,*.labels*,*.hostconfig*,*.created*,*.restartcount*,*.config.*,*.repo*,*.size*,*.architecture*,*.logpath*|--format=*.state*,*.network*,*.mounts*,*.id*,*.name*,*.image*,*.labels*,*.hostconfig*,*.created*,*.restartcount*,*.config.*,*.repo*,*.size*,*.architecture*,*.logpath*": nothing
        "-f|--format": +credential
    exec: &exec
      does: container command-there +system
      options:
        flag: -i -t -d -T --interactive --tty --detach --no-tty --no-TTY --privileged
        text: -u -w --user --workdir --index
        variable: -e --env
        read: --env-file
    run create cp: text... +system +exact
    build:
      does: +task
      options: { text: -t --tag --build-arg --target --platform, project: -f --file, undescribed: --secret --ssh -o --output }
      when: { --push: +publish }
    buildx builder:
      commands:
        ls inspect version du: nothing
        build:
          does: +task
          options: { text: -t --tag --build-arg --target --platform, project: -f --file, undescribed: --secret --ssh -o --output }
          when: { --push: +publish }
        "*": +system
    container service:
      commands:
        inspect: *inspect
        exec: *exec
        run create cp: text... +system +exact
        ls list ps logs top stats port diff: nothing
        rm remove prune: +discard
        "*": +system
    image volume network system context manifest plugin node stack secret config:
      commands:
        ls list ps inspect logs df info history show top stats events port diff services: nothing
        rm remove prune: +discard
        push deploy: +publish
        "*": +system
    compose:
      options:
        text: -p --project-name --profile
        project: -f --file --project-directory
        list: --env-file
      commands:
        ps logs ls images top port version events stats: +reads
        config:
          does: +reads
          options: { replace: -o --output }
          when:
            no(-q|--quiet|--services|--volumes|--networks|--profiles|--images|--hash|--no-interpolate|-o|--output): +dotenv
        build:
          does: +task
          when: { --push: +publish }
        push: +publish
        down rm: +system +discard
        exec: *exec
        run create cp: text... +system +exact
        "*": +system
    rm rmi: +discard
    push: +publish
    pull: +install
    login:
      does: +credential +secret-input
      options: { text: -u, secret: -p --password }
    "*": text... +system
docker-compose podman-compose:
  options:
    text: -p --project-name --profile
    project: -f --file --project-directory
    list: --env-file
  commands:
    ps logs ls images top port version events: +reads
    config:
      does: +reads
      options: { replace: -o --output }
      when:
        no(-q|--quiet|--services|--volumes|--networks|--profiles|--images|--hash|--no-interpolate|-o|--output): +dotenv
    build: +task
    push: +publish
    down rm: +system +discard
    exec:
      does: container command-there +system
      options:
        flag: -i -t -d -T --interactive --tty --detach --no-tty --no-TTY --privileged
        text: -u -w --user --workdir --index
        variable: -e --env
        read: --env-file
    run create cp: text... +system +exact
    "*": +system
kubectl oc k:
  shared:
    flag: -A --all-namespaces
    text: -n -o -l -c --namespace --context --cluster --output --selector --request-timeout
    project: --kubeconfig
    secret: --token --password --docker-password
    undescribed: -s --server --profile-output --output-directory
  commands:
    get:
      when: { arg=*secret*|--raw=*secret*: +credential }
      options: { text: --raw }
    describe logs top explain version api-resources api-versions cluster-info events diff wait: nothing
    kustomize:
      does: +task
      options: { undescribed: --enable-exec --enable-alpha-plugins --helm-command }
    auth:
      commands: { can-i whoami: nothing }
    rollout:
      commands: { status history: nothing, "*": +publish }
    config:
      commands:
        current-context get-*: nothing
        view:
          when: { --raw|--flatten: +credential }
        "*": +system
    apply create:
      does: +publish
      shared: { read: -f --filename }
      when: &dry
        --dry-run=client,server no(--dry-run=none): text...
      commands:
        secret:
          does: +publish
          options: { login: --from-literal }
          when: *dry
    login:
      does: +credential
      options: { secret: -p }
    delete drain: +publish +discard
    exec rsh:
      does: container command-there +system
      options: { flag: -i -t -q --stdin --tty --quiet, text: --container --pod-running-timeout }
    cp port-forward proxy attach debug run: text... +system +exact
    "*": +publish
helm:
  shared: { text: -n --namespace --kube-context --set, read: -f --values, write: --output-dir, undescribed: --post-renderer }
  commands:
    list ls status history show inspect search version env: nothing
    get:
      commands: { notes metadata: nothing, "*": +credential }
    template lint package: +task
    registry:
      does: +credential +secret-input
      options: { secret: -p --password }
    repo dependency dep plugin:
      commands: { list ls: nothing, "*": +install }
    "*": +publish
kustomize:
  commands:
    version: nothing
    build:
      does: +task
      options: { undescribed: --enable-exec --enable-alpha-plugins --helm-command }
kind minikube k3d colima vagrant limactl:
  commands: { status version get list ip: nothing, "*": +system }
argocd flux:
  commands:
    version get check logs: nothing
    app:
      commands: { list get diff history logs: nothing, "*": +publish }
