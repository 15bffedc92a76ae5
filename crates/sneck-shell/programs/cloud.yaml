aws:
  shared:
    flag: --no-cli-pager --no-paginate --debug --no-sign-request
    text: --profile --region --output --query --color
    url: --endpoint-url
    secret: --secret-string
  commands:
    help: nothing
    configure:
      commands:
        list list-profiles: nothing
        "*":
          does: +credential
          when: { "first=*secret*,*token args=2": text secret +credential }
    s3:
      commands: { ls: nothing, rm rb: +publish +discard, "*": +publish }
    "*":
      commands:
        get-secret-value batch-get-secret-value get-*token get-*password* get-*credentials* get-login assume-role*: +credential
        get-parameter* get-api-key*:
          when: { --with-decryption|--include-value|--include-values: +credential }
        get-object* get-export get-sdk get-media get-job-output: +undescribed
        describe-* list-* get-* head-* lookup-* search-* filter-* batch-get-* validate-* simulate-*: nothing
        query scan tail wait help: nothing
        "*": +publish
gcloud az:
  does: text... +publish
  shared: { text: -g -n -o --project --region --zone --format --filter --limit --name --resource-group --query --output --subscription, secret: -p --password }
  when:
    arg=print-*-token,get-access-token,access,get-credentials,keys,list-keys,*-key,*-keys,connection-string,credential,credentials,show-connection-string,login: text... +credential
    arg=secret,appsettings arg=show,download,list: text... +credential
    arg=delete*,create*,update*,set*,add*,remove*,deploy,start,stop,reset*,restart,ssh,scp,rm,cp,mv,rsync,purge,patch,import,invoke,call,execute,submit,cancel,destroy,disable,enable,resize,deallocate,upload*,up,publish,restore,suspend,resume,failover,redeploy,reimage,rollback,promote*,revoke,move,detach*,attach*: text... +publish
    word=list,list-*,describe,show,get-value,get-iam-policy,read,ls,version,info: nothing
gsutil:
  options: { flag: -m -q }
  commands: { ls du stat cat version: nothing, "*": +publish }
bq:
  commands: { ls show head version: nothing, "*": +publish }
terraform tofu terragrunt:
  whole_options: true
  options: { directory: -chdir }
  shared: { attached: -destroy }
  commands:
    fmt validate plan graph providers: +task
    version show: +reads
    output:
      does: +reads
      when: { -raw|-json|args>0: +credential }
    init get: +install
    state workspace:
      commands: { list show: +reads, "*": +publish }
    "*": +publish
pulumi cdk cdktf sam serverless sls sst:
  commands:
    preview synth diff ls list validate build version whoami about: +task
    "*": +publish
ansible ansible-playbook:
  does: +publish
  when: { --syntax-check|--list-tasks|--list-hosts: project... +task }
ansible-lint cfn-lint: +task
packer:
  commands: { fmt validate inspect version: +task, build: +publish }
vercel netlify fly flyctl heroku wrangler firebase railway supabase doctl eksctl stripe:
  does: +publish
  commands: { whoami status logs ls list version inspect: nothing }
  when:
    first=config,config:get,env:get,env:list,variables,auth,auth:token: +credential
    first=secret,secrets,env: +secret-input
