gh:
  host: github.com
  shared: { text: -R -q -t -L -s --repo --jq --json --template --limit --search --state, undescribed: --hostname }
  commands:
    api:
      does: text +fetch
      options:
        text: -X -H -f -p --method --header --raw-field --preview --cache
        data: -F --field
        read: --input
      when:
        first=http* no(first=https://api.github.com/*): url +upload
        first=graphql -f=query=*mutation*|-F=query=*mutation*,query=@*|--raw-field=query=*mutation*|--field=query=*mutation*,query=@*|--input: text +publish
        first=graphql: text +fetch
        -X=post,put,patch,delete|--method=post,put,patch,delete: text +publish
        -F=*@*|--field=*@*|--input: text +publish
        -f|-F|--field|--raw-field no(-X=get|--method=get): text +publish
    auth:
      commands:
        status:
          does: +fetch
          options: { flag: -t }
          when: { -t|--show-token: +credential }
        "*": +credential +secret-input
    status search browse: +fetch
    version help completion: nothing
    config alias:
      commands: { get list ls: nothing, "*": +runs-later }
    extension ext:
      commands: { list ls search: +fetch, install upgrade: +install }
    label:
      commands: { list ls: +fetch, "*": +publish }
    secret:
      shared: { secret: -b --body, read: -f --env-file }
      commands: { list ls: +fetch, "*": +publish +secret-input }
    pr issue repo run workflow release gist project cache variable ruleset org ssh-key gpg-key codespace attestation:
      shared: { read: -F --body-file --notes-file, text: -b --body --title --notes }
      commands:
        list ls view status diff checks watch check get item-list field-list verify:
          does: +fetch
          when:
            -q=.number,.[0].number,.[].number,.[0].databaseid,.headrefoid|--jq=.number,.[0].number,.[].number,.[0].databaseid,.headrefoid: =token
            -q=.headrefname,.baserefname,.namewithowner|--jq=.headrefname,.baserefname,.namewithowner: =name
        checkout co:
          does: +fetch +writes
          when: { -f|--force: +discard }
        clone:
          does: text text +fetch via:clone
          when: { --: +undescribed }
        download:
          does: +fetch +writes
          options: { write: -D -O --dir --output }
        archive rename sync: +publish +exact
        "*": +publish
glab:
  host: gitlab.com
  shared: { text: -R --repo }
  commands:
    version: nothing
    api:
      does: text +fetch
      options: { text: -X --method -f -F --field --raw-field --input }
      when:
        -X=post,put,patch,delete|--method=post,put,patch,delete|-f|-F|--field|--raw-field|--input: text +publish
    mr issue ci repo release label pipeline:
      commands: { list ls view diff status trace get: +fetch, "*": +publish }
actionlint zizmor:
  does: +task
  whole_options: true
  options: { undescribed: -shellcheck -pyflakes }
