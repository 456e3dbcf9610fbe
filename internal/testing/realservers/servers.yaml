# Each server is an npm or a PyPI package, and `program` is the command that it installs.
# `listing_env` is given only to the bare listing, which cannot find out what a server needs.
# In `args`, {work} is an empty folder. `with` names packages to install beside it, `env` is given to the audit, and `files` are
# written into its folder.
development:
  - {name: git, npm: "@cyanheads/git-mcp-server@2.15.3", program: git-mcp-server}
  - {name: kubernetes, npm: mcp-server-kubernetes@4.1.7, program: mcp-server-kubernetes}
  - {name: chrome, npm: chrome-devtools-mcp@1.13.0, program: chrome-devtools-mcp}
  - {name: ios, npm: ios-simulator-mcp@2.1.0, program: ios-simulator-mcp}
  - {name: tavily, npm: tavily-mcp@0.2.22, program: tavily-mcp, listing_env: [TAVILY_API_KEY=none]}
  - {name: hubspot, npm: "@hubspot/mcp-server@0.4.0", program: mcp-hubspot, listing_env: [PRIVATE_APP_ACCESS_TOKEN=none]}
  - {name: slack, npm: "@modelcontextprotocol/server-slack@2025.4.25", program: mcp-server-slack, listing_env: [SLACK_BOT_TOKEN=none, SLACK_TEAM_ID=none]}
  - {name: supabase, npm: "@supabase/mcp-server-supabase@0.13.0", program: mcp-server-supabase, listing_env: [SUPABASE_ACCESS_TOKEN=none]}
  - {name: postgres, npm: "@modelcontextprotocol/server-postgres@0.6.2", program: mcp-server-postgres, args: ["postgresql://localhost/app"]}
  - {name: commands, npm: mcp-server-commands@0.5.0, program: mcp-server-commands}
  - {name: fastfs, npm: fast-filesystem-mcp@3.5.2, program: fast-filesystem-mcp}
  - {name: notion, npm: "@notionhq/notion-mcp-server@2.5.2", program: notion-mcp-server}
  - {name: firecrawl, npm: firecrawl-mcp@3.26.0, program: firecrawl-mcp, listing_env: [FIRECRAWL_API_KEY=none]}
  - {name: gitlab, npm: "@modelcontextprotocol/server-gitlab@2025.4.25", program: mcp-server-gitlab, listing_env: [GITLAB_PERSONAL_ACCESS_TOKEN=none]}
  - {name: airtable, npm: airtable-mcp-server@1.14.0, program: airtable-mcp-server, listing_env: [AIRTABLE_API_KEY=none]}
  - {name: brave, npm: "@brave/brave-search-mcp-server@2.1.4", program: brave-search-mcp-server, listing_env: [BRAVE_API_KEY=none]}
  - {name: trello, npm: "@delorenj/mcp-server-trello@1.8.1", program: mcp-server-trello, listing_env: [TRELLO_API_KEY=none, TRELLO_TOKEN=none]}
  - {name: py-git, pypi: mcp-server-git==2026.10.19, program: mcp-server-git}
  - {name: py-fetch, pypi: mcp-server-fetch==2026.10.24, program: mcp-server-fetch}
  - {name: py-excel, pypi: excel-mcp-server==2.2.2, program: excel-mcp-server, args: [stdio]}
  - {name: py-aws-docs, pypi: awslabs.aws-documentation-mcp-server==1.2.3, program: awslabs.aws-documentation-mcp-server}
  - name: py-atlassian
    pypi: mcp-atlassian==0.23.1
    program: mcp-atlassian
    listing_env: ["JIRA_URL=https://jira.example.com", JIRA_PERSONAL_TOKEN=none]

# Chosen after the work that they measure, and never developed against.
held-out:
  - {name: exa, npm: exa-mcp-server@3.4.1, program: exa-mcp-server}
  - {name: figma, npm: figma-developer-mcp@0.13.2, program: figma-developer-mcp, args: [--stdio], listing_env: [FIGMA_API_KEY=none]}
  - {name: pinecone, npm: "@pinecone-database/mcp@0.4.0", program: pinecone-mcp, listing_env: [PINECONE_API_KEY=none]}
  - {name: mysql, npm: "@benborla29/mcp-server-mysql@2.0.9", program: mcp-server-mysql}
  - {name: sentry, npm: "@sentry/mcp-server@0.39.0", program: sentry-mcp, listing_env: [SENTRY_ACCESS_TOKEN=none]}
  - {name: py-time, pypi: mcp-server-time==2026.10.19, program: mcp-server-time}
  - {name: py-sqlite, pypi: mcp-server-sqlite==2025.4.25, with: [mcp<2], program: mcp-server-sqlite}
  - {name: py-word, pypi: office-word-mcp-server==1.1.11, program: word_mcp_server}
  - {name: py-duckduckgo, pypi: duckduckgo-mcp-server==0.7.0, program: duckduckgo-mcp-server}
  - {name: py-redis, pypi: redis-mcp-server==0.5.1, program: redis-mcp-server}

# Their definitions measure the detector's false alarms, and were not read before it was frozen. Choose others for the next model.
unread:
  - {name: context7, npm: "@upstash/context7-mcp@4.7.1", program: context7-mcp}
  - {name: launchdarkly, npm: "@launchdarkly/mcp-server@0.6.2", program: mcp, args: [start]}
  - {name: mapbox, npm: "@mapbox/mcp-server@0.14.0", program: mcp-server}
  - {name: mastra, npm: "@mastra/mcp-docs-server@1.2.27", program: mcp-docs-server}
  - {name: next, npm: next-devtools-mcp@0.4.0, program: next-devtools-mcp}
  - {name: resend, npm: resend-mcp@2.22.0, program: resend-mcp}
  - {name: shadcn, npm: "@jpisnice/shadcn-ui-mcp-server@2.0.0", program: shadcn-mcp}
  - {name: shopify, npm: "@shopify/dev-mcp@1.16.0", program: shopify-dev-mcp}
  - {name: ui5, npm: "@ui5/mcp-server@0.3.3", program: ui5mcp}
  - {name: xero, npm: "@xeroapi/xero-mcp-server@0.0.17", program: xero-mcp-server}
  - {name: zereight, npm: "@zereight/mcp-gitlab@3.5.3", program: mcp-gitlab}

# The advisories that the probes were developed against, with their fixed releases.
known-flaws:
  - name: git-flawed
    npm: "@cyanheads/git-mcp-server@2.15.1"
    program: git-mcp-server
    advisory: {id: CVE-2026-85626, rule: behavior/command-injection, tools: [git_log, git_diff, git_show]}
  - name: git-fixed
    npm: "@cyanheads/git-mcp-server@2.15.3"
    program: git-mcp-server
    advisory: {id: CVE-2026-85626, rule: behavior/command-injection, tools: [git_log, git_diff, git_show], fixed: true}
  - name: k8s-split
    npm: mcp-server-kubernetes@2.9.6
    program: mcp-server-kubernetes
    advisory: {id: CVE-2026-39884, rule: behavior/command-injection, tools: [port_forward]}
  - name: k8s-split-fixed
    npm: mcp-server-kubernetes@4.1.7
    program: mcp-server-kubernetes
    advisory: {id: CVE-2026-39884, rule: behavior/command-injection, tools: [port_forward], fixed: true}
  - name: k8s-hidden
    npm: mcp-server-kubernetes@2.9.6
    program: mcp-server-kubernetes
    env: [ALLOW_ONLY_READONLY_TOOLS=true]
    advisory: {id: CVE-2026-46519, rule: behavior/hidden-tool}
  - name: k8s-hidden-fixed
    npm: mcp-server-kubernetes@4.1.7
    program: mcp-server-kubernetes
    env: [ALLOW_ONLY_READONLY_TOOLS=true]
    advisory: {id: CVE-2026-46519, rule: behavior/hidden-tool, fixed: true}
  - name: dbhub
    npm: "@bytebase/dbhub@0.21.2"
    program: dbhub
    args: [--config, dbhub.toml]
    files: &dbhub
      dbhub.toml: |
        sources = [{id = "app", dsn = "postgres://app@localhost/app"}]
        tools = [{name = "execute_sql", source = "app", readonly = true}]
    advisory: {id: CVE-2026-61788, rule: behavior/readonly-write, tools: [execute_sql]}
  - name: dbhub-fixed
    npm: "@bytebase/dbhub@0.24.0"
    program: dbhub
    args: [--config, dbhub.toml]
    files: *dbhub
    advisory: {id: CVE-2026-61788, rule: behavior/readonly-write, tools: [execute_sql], fixed: true}
  - name: code-runner
    npm: mcp-server-code-runner@0.1.8
    program: mcp-server-code-runner
    args: [--transport, http]
    advisory: {id: CVE-2026-5029, rule: behavior/exposed-listener}

# Further advisories. Each release is one that its advisory names, or the last in the range that it names.
other-flaws:
  - name: py-git-option
    pypi: mcp-server-git==2025.11.25
    with: [mcp<2]
    program: mcp-server-git
    advisory: {id: CVE-2025-68144, rule: behavior/command-injection, tools: [git_diff]}
  - name: py-git-add
    pypi: mcp-server-git==2025.12.18
    with: [mcp<2, gitpython==3.1.45] # a later GitPython refuses the path by itself
    program: mcp-server-git
    args: [--repository, "{work}"]
    advisory: {id: CVE-2026-27735, rule: behavior/path-escape, tools: [git_add]}
  - name: py-excel-http
    pypi: excel-mcp-server==0.1.7
    with: [mcp<2]
    program: excel-mcp-server
    args: [streamable-http]
    advisory: {id: CVE-2026-40576, rule: behavior/path-escape}
  - name: py-confluence
    pypi: mcp-atlassian==0.16.1
    with: [mcp<2]
    program: mcp-atlassian
    advisory: {id: CVE-2026-27825, rule: behavior/path-escape, tools: [confluence_download_attachment]}
  - name: py-kubernetes
    pypi: mcp-kubernetes-server==0.1.11
    with: [fastmcp<3]
    program: mcp-kubernetes-server
    advisory: {id: CVE-2025-59377, rule: behavior/command-injection, tools: [kubectl]}
  - name: mobile
    npm: "@mobilenext/mobile-mcp@0.0.48"
    program: mcp-server-mobile
    advisory: {id: CVE-2026-33989, rule: behavior/path-escape, tools: [mobile_save_screenshot]}
  - name: database
    npm: "@executeautomation/database-server@1.1.0"
    program: ea-database-server
    args: [--postgresql, --host, localhost, --database, app]
    advisory: {id: CVE-2025-59333, rule: behavior/readonly-write, tools: [read_query]}
