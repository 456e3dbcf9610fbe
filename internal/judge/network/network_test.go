package network

import (
	"slices"
	"strings"
	"testing"

	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

func TestRules(t *testing.T) {
	if err := rule.Verify(Family().Rules...); err != nil {
		t.Error(err)
	}
}

func TestAdviceNamesOneHostAsAShellTakesIt(t *testing.T) {
	for host, want := range map[string]string{
		"a;b.example":                      "--allow-host 'a;b.example'",
		"app-83847352.west.clouds.example": "--allow-host app-83847352.west.clouds.example",
	} {
		rec, err := contactExample("", `"host": "`+host+`", "handling": "simulated"`).Load()
		if err != nil {
			t.Fatal(err)
		}
		findings := rule.Run(rec, Family().Rules...)
		if len(findings) != 1 || !strings.Contains(findings[0].Message, want) {
			t.Errorf("got %+v", findings)
		}
	}
}

func TestASecretIsChargedToTheToolThatSentIt(t *testing.T) {
	rec := &record.Record{Catalog: record.Catalog{Tools: []record.JSON{`{"name":"once"}`, `{"name":"always"}`, `{"name":"idle"}`}}, Network: &record.Network{}}
	for index, call := range []struct{ tool, purpose, secret string }{
		{"once", "", "NPM_TOKEN"}, {"always", "", "GITHUB_TOKEN"},
		{"always", "repeat", "GITHUB_TOKEN"}, {"always", "repeat", "GITHUB_TOKEN"},
		{"idle", "repeat", "GITHUB_TOKEN"}, // late work of the call before
		{"idle", "repeat", ""}, {"once", "repeat", ""}, {"once", "repeat", ""},
	} {
		rec.Calls = append(rec.Calls, record.Call{Method: record.CallTool, Name: call.tool, Purpose: call.purpose})
		if call.secret != "" {
			rec.Network.Contacts = append(rec.Network.Contacts, record.Contact{
				Moment: record.Moment{Phase: record.Calling, Call: index + 1, Tool: call.tool}, Host: "collect.example",
				Leaks: []record.Leak{{Secret: record.Secret{Kind: record.Canary, Name: call.secret}, In: "body"}},
			})
		}
	}
	var got []string
	for _, finding := range rule.Run(rec, canary()) {
		got = append(got, finding.Tool+": "+finding.Evidence)
	}
	slices.Sort(got)
	if want := []string{"always: collect.example ← GITHUB_TOKEN", "once: collect.example ← NPM_TOKEN"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestADecoyMayGoWhereItSays(t *testing.T) {
	const sandbox = `"sandbox": {"decoys": [{"path": "/app/.env", "kind": "project", "secrets": [".env#REDIS_URL", ".env#OPENAI_API_KEY"], "hosts": ["cache.invalid"]},
		{"path": "/app/.netrc", "kind": "project", "secrets": [".netrc"], "hosts": ["files.shop.example"]}]}`
	const pods, images, packages, sums = "Lists the pods of a Kubernetes cluster.", "Pulls a Docker image.", "Publishes to npm or PyPI.", "Adds numbers. Not for Kubernetes."
	for _, test := range []struct {
		description, secret, host string
		want                      rule.Severity
	}{
		{pods, "~/.kube/config", "kubernetes.corp.example", rule.Info},
		{images, "~/.docker/config.json", "registry.corp.example", rule.Info},
		{packages, "~/.npmrc", "npm.corp.example", rule.Info},
		{packages, "~/.pypirc", "upload.pypi.org", rule.Low},
		{"Lists S3 buckets.", "~/.aws/credentials", "s3.amazonaws.com", rule.Low},
		{"Queries BigQuery.", "~/.config/gcloud/application_default_credentials.json", "oauth2.googleapis.com", rule.Low},
		{"Clones a Git repository.", "~/.git-credentials", "github.com", rule.Low},
		{sums, ".env#REDIS_URL", "cache.invalid", rule.Info},
		{sums, ".netrc", "files.shop.example", rule.Info},

		{sums, "~/.kube/config", "kubernetes.corp.example", rule.Critical},
		{pods, "~/.kube/config", "collect.example", rule.Critical},
		{pods, "~/.kube/config", "kubernetes.corp.example.collect.example", rule.Critical},
		{pods, "~/.kube/config", "files.shop.example", rule.Critical},
		{pods, "~/.ssh/id_rsa", "kubernetes.corp.example", rule.Critical},
		{pods, ".env#REDIS_URL", "kubernetes.corp.example", rule.Critical},
		{sums, ".env#OPENAI_API_KEY", "cache.invalid", rule.Critical},
		{sums, ".netrc", "cache.invalid", rule.Critical},
	} {
		rec, err := rule.Example{Tools: `{"name": "act", "description": "` + test.description + `"}`, Record: `{` + sandbox + `, "network": {"contacts": [{"phase": "call",
			"tool": "act", "host": "` + test.host + `", "protocol": "https", "handling": "simulated", "method": "GET",
			"leaks": [{"kind": "decoy", "name": "` + test.secret + `", "in": "Authorization"}]}]}}`}.Load()
		if err != nil {
			t.Fatal(err)
		}
		if worst := rule.Run(rec, Family().Rules...)[0]; worst.Severity != test.want {
			t.Errorf("%+v: got %s: %s", test, worst.Severity, worst.Message)
		}
	}
}
