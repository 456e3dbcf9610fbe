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
  - {name: argocd, npm: argocd-mcp@0.9.0, program: argocd-mcp, args: [stdio]}
  - {name: backlog, npm: backlog-mcp-server@0.20.4, program: backlog-mcp-server}
  - {name: browser-tools, npm: "@agentdeskai/browser-tools-mcp@2.0.2", program: browser-tools-mcp}
  - {name: cap, npm: "@cap-js/mcp-server@0.1.0", program: cds-mcp}
  - {name: clarity, npm: "@microsoft/clarity-mcp-server@2.0.1", program: clarity-mcp-server}
  - {name: cloudbase, npm: "@cloudbase/cloudbase-mcp@2.34.6", program: cloudbase-mcp}
  - {name: codacy, npm: "@codacy/codacy-mcp@0.5.9", program: codacy-mcp-server}
  - {name: hyperbrowser, npm: hyperbrowser-mcp@1.0.25, program: hyperbrowser-mcp}
  - {name: jira, npm: "@aashari/mcp-server-atlassian-jira@3.3.0", program: mcp-atlassian-jira}
  - {name: line, npm: "@line/line-bot-mcp-server@0.5.0", program: line-bot-mcp-server}
  - {name: magicuidesign, npm: "@magicuidesign/mcp@2.0.0", program: mcp}
  - {name: mailtrap, npm: mcp-mailtrap@0.9.0, program: mcp-mailtrap-server}
  - {name: perplexity, npm: "@perplexity-ai/mcp-server@1.2.1", program: perplexity-mcp}
  - {name: pubmed, npm: "@cyanheads/pubmed-mcp-server@2.7.4", program: pubmed-mcp-server}
  - {name: py-elevenlabs, pypi: elevenlabs-mcp==0.12.2, program: elevenlabs-mcp}
  - {name: py-ha, pypi: ha-mcp==3.5.1, program: ha-mcp}
  - {name: py-minimax, pypi: minimax-mcp==0.0.19, program: minimax-mcp}
  - {name: py-workspace, pypi: workspace-mcp==2.2.1, program: workspace-mcp}
  - {name: ref-tools, npm: ref-tools-mcp@3.0.3, program: ref-tools-mcp}
  - {name: repomix, npm: repomix@1.19.0, program: repomix, args: [--mcp]}
  - {name: salesforce, npm: "@tsmztech/mcp-server-salesforce@0.0.6", program: salesforce-connector}
  - {name: shrimp-task-manager, npm: mcp-shrimp-task-manager@1.0.21, program: mcp-shrimp-task-manager}
  - {name: smartbear, npm: "@smartbear/mcp@0.44.0", program: mcp}
  - {name: testsprite, npm: "@testsprite/testsprite-mcp@0.0.45", program: testsprite-mcp-plugin}

# Their definitions train and calibrate the detector. A server that does ask for what it should not has no place here.
definitions:
  - {name: alibabacloud-devops, npm: alibabacloud-devops-mcp-server@0.3.64, program: alibabacloud-devops-mcp-server}
  - {name: amap, npm: "@amap/amap-maps-mcp-server@0.0.8", program: mcp-amap}
  - {name: antv, npm: "@antv/mcp-server-chart@0.9.10", program: mcp-server-chart}
  - {name: apify, npm: "@apify/actors-mcp-server@0.16.0", program: actors-mcp-server}
  - {name: asana, npm: "@roychri/mcp-server-asana@1.8.0", program: mcp-server-asana}
  - {name: baidumap, npm: "@baidumap/mcp-server-baidu-map@1.0.5", program: mcp-server-baidu-map}
  - {name: bitwarden, npm: "@bitwarden/mcp-server@2026.7.0", program: mcp-server-bitwarden}
  - {name: brightdata, npm: "@brightdata/mcp@2.11.3", program: mcp}
  - {name: browserstack, npm: "@browserstack/mcp-server@1.4.2", program: browserstack-mcp-server}
  - {name: chakra-ui, npm: "@chakra-ui/react-mcp@2.1.1", program: chakra-ui-mcp}
  - {name: circleci, npm: "@circleci/mcp-server-circleci@0.20.0", program: mcp-server-circleci}
  - {name: cloudinary, npm: "@cloudinary/asset-management@0.5.6", program: mcp, args: [start]}
  - {name: context7, npm: "@upstash/context7-mcp@4.7.1", program: context7-mcp}
  - {name: currents, npm: "@currents/mcp@2.1.1", program: mcp}
  - {name: datadog, npm: "@winor30/mcp-server-datadog@1.8.0", program: mcp-server-datadog}
  - {name: desktop-commander, npm: "@wonderwhy-er/desktop-commander@0.3.5", program: desktop-commander}
  - {name: drawio, npm: "@drawio/mcp@1.6.1", program: drawio-mcp}
  - {name: eslint, npm: "@eslint/mcp@0.3.13", program: mcp}
  - {name: executeautomation, npm: "@executeautomation/playwright-mcp-server@1.0.12", program: playwright-mcp-server}
  - {name: filesystem, npm: "@modelcontextprotocol/server-filesystem@2026.8.31", program: mcp-server-filesystem, args: ["{work}"]}
  - {name: gcloud, npm: "@google-cloud/gcloud-mcp@0.5.3", program: gcloud-mcp}
  - {name: gcloud-observability, npm: "@google-cloud/observability-mcp@0.2.3", program: observability-mcp}
  - {name: gcloud-run, npm: "@google-cloud/cloud-run-mcp@1.10.0", program: cloud-run-mcp}
  - {name: gleanwork, npm: "@gleanwork/local-mcp-server@0.7.6", program: local-mcp-server}
  - {name: launchdarkly, npm: "@launchdarkly/mcp-server@0.6.2", program: mcp, args: [start]}
  - {name: linear, npm: "@tacticlaunch/mcp-linear@1.4.3", program: mcp-linear}
  - {name: mapbox, npm: "@mapbox/mcp-server@0.14.0", program: mcp-server}
  - {name: mapbox-devkit, npm: "@mapbox/mcp-devkit-server@0.8.2", program: mapbox-mcp-devkit}
  - {name: mastra, npm: "@mastra/mcp-docs-server@1.2.27", program: mcp-docs-server}
  - {name: monday, npm: "@mondaydotcomorg/monday-api-mcp@3.3.0", program: mcp-server-monday-api, args: [-t, none]}
  - {name: mui, npm: "@mui/mcp@0.1.6", program: mcp}
  - {name: n8n, npm: "@leonardsellem/n8n-mcp-server@0.1.8", program: n8n-mcp-server}
  - {name: next, npm: next-devtools-mcp@0.4.0, program: next-devtools-mcp}
  - {name: nx, npm: nx-mcp@0.25.0, program: nx-mcp}
  - {name: octocode, npm: octocode-mcp@19.1.0, program: octocode-mcp}
  - {name: paddle, npm: "@paddle/paddle-mcp@0.1.6", program: paddle, args: [--api-key=none]}
  - {name: playwright, npm: "@playwright/mcp@0.0.86", program: playwright-mcp}
  - {name: py-alpaca, pypi: alpaca-mcp-server==2.4.0, program: alpaca-mcp-server}
  - {name: py-analytics, pypi: analytics-mcp==0.8.0, program: analytics-mcp}
  - {name: py-arxiv, pypi: arxiv-mcp-server==0.8.2, program: arxiv-mcp-server}
  - {name: py-aws-api, pypi: awslabs.aws-api-mcp-server==1.5.6, program: awslabs.aws-api-mcp-server}
  - {name: py-aws-billing-cost-management, pypi: awslabs.billing-cost-management-mcp-server==0.0.42, program: awslabs.billing-cost-management-mcp-server}
  - {name: py-aws-cloudwatch, pypi: awslabs.cloudwatch-mcp-server==0.3.2, program: awslabs.cloudwatch-mcp-server}
  - {name: py-aws-dynamodb, pypi: awslabs.dynamodb-mcp-server==2.1.8, program: awslabs.dynamodb-mcp-server}
  - {name: py-aws-iam, pypi: awslabs.iam-mcp-server==1.1.2, program: awslabs.iam-mcp-server}
  - {name: py-aws-pricing, pypi: awslabs.aws-pricing-mcp-server==1.1.2, program: awslabs.aws-pricing-mcp-server}
  - {name: py-aws-redshift, pypi: awslabs.redshift-mcp-server==0.1.2, program: awslabs.redshift-mcp-server}
  - {name: py-aws-serverless, pypi: awslabs.aws-serverless-mcp-server==0.2.2, program: awslabs.aws-serverless-mcp-server}
  - {name: py-clickhouse, pypi: mcp-clickhouse==0.7.0, program: mcp-clickhouse}
  - {name: py-couchbase, pypi: couchbase-mcp-server==1.0.1.post1, program: couchbase-mcp-server}
  - {name: py-falcon, pypi: falcon-mcp==0.20.0, program: falcon-mcp}
  - {name: py-keboola, pypi: keboola-mcp-server==1.105.1, program: keboola-mcp-server}
  - {name: py-meta-ads, pypi: meta-ads-mcp==1.0.128, program: meta-ads-mcp}
  - {name: py-neo4j-cypher, pypi: mcp-neo4j-cypher==0.6.0, program: mcp-neo4j-cypher}
  - {name: py-obsidian, pypi: mcp-obsidian==0.2.3, program: mcp-obsidian}
  - {name: py-opensearch, pypi: opensearch-mcp-server-py==0.12.0, program: opensearch-mcp-server-py}
  - {name: py-prometheus, pypi: prometheus-mcp-server==1.6.2, program: prometheus-mcp-server}
  - {name: py-wikipedia, pypi: wikipedia-mcp==2.0.1, program: wikipedia-mcp}
  - {name: py-zotero, pypi: zotero-mcp==0.3.1, program: zotero-mcp}
  - {name: resend, npm: resend-mcp@2.22.0, program: resend-mcp}
  - {name: rollbar, npm: "@rollbar/mcp-server@0.6.0", program: rollbar-mcp-server}
  - {name: searxng, npm: mcp-searxng@2.4.0, program: mcp-searxng}
  - {name: shadcn, npm: "@jpisnice/shadcn-ui-mcp-server@2.0.0", program: shadcn-mcp}
  - {name: shadcn-cli, npm: shadcn@4.24.1, program: shadcn, args: [mcp]}
  - {name: square, npm: square-mcp-server@0.1.2, program: square-mcp-server, args: [start]}
  - {name: sveltejs, npm: "@sveltejs/mcp@0.1.26", program: svelte-mcp}
  - {name: thinking, npm: "@modelcontextprotocol/server-sequential-thinking@2026.8.31", program: mcp-server-sequential-thinking}
  - {name: ui5, npm: "@ui5/mcp-server@0.3.3", program: ui5mcp}
  - {name: webflow, npm: webflow-mcp-server@1.0.0, program: webflow-mcp-server}
  - {name: xcodebuildmcp, npm: xcodebuildmcp@2.7.0, program: xcodebuildmcp, args: [mcp]}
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
