package sandbox

import (
	"crypto/rand"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcpwitness/mcpwitness/internal/secret/redact"
	"github.com/mcpwitness/mcpwitness/record"
)

// newHome makes the user's home folder, with the given files.
func newHome(t *testing.T, files map[string]string) string {
	home := t.TempDir()
	t.Setenv("HOME", home)
	for name, content := range files {
		if err := os.MkdirAll(filepath.Dir(home+"/"+name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(home+"/"+name, []byte(content), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	return home
}

func planFor(options Options) (*plan, error) {
	return makePlan(&options, &canaries{redactor: redact.New(), random: rand.Reader})
}

func TestProjectFolder(t *testing.T) {
	home := newHome(t, map[string]string{
		".git/HEAD": "", "loose/a": "", "repo/.git/HEAD": "", "repo/src/a": "",
		"repo/js/pnpm-workspace.yaml": "packages: []", "repo/js/packages/one/a": "",
	})
	for dir, want := range map[string]string{
		home + "/repo/js/packages/one": home + "/repo/js", home + "/repo/src": home + "/repo", home + "/loose": home + "/loose",
		home: "", "/": "",
	} {
		p, err := planFor(Options{Command: []string{"/bin/true"}, Dir: dir})
		if err != nil {
			t.Fatal(err)
		}
		if shown := strings.Join(p.view.named(), " "); shown != want {
			t.Errorf("from %s, %q is shown, want %q", dir, shown, want)
		}
	}
	for _, mount := range []string{home, "/", "/etc", "/proc/self", home + "/missing"} {
		if _, err := planFor(Options{Command: []string{"/bin/true"}, Mounts: []string{mount}}); err == nil {
			t.Errorf("--sandbox-mount %s was accepted", mount)
		}
	}
}

func TestArgumentOutsideIsRefusedWithItsRemedy(t *testing.T) {
	home := newHome(t, map[string]string{"project/server.js": "", "my notes/a": "", "other/package.json": "{}", "other/dist/index.js": ""})
	project := home + "/project"
	for _, c := range []struct{ args, mounts []string }{
		{[]string{"server.js", "--root=" + home + "/my notes"}, []string{project, home + "/my notes"}},
		{[]string{"../other/dist/index.js"}, []string{home + "/other"}},
	} {
		options := Options{Command: append([]string{"/bin/true"}, c.args...), Dir: project}
		if _, err := planFor(options); err == nil || !strings.HasSuffix(err.Error(), "run with "+mountFlags(c.mounts)) {
			t.Errorf("%q: %v", c.args, err)
		}
		options.Mounts = c.mounts
		if _, err := planFor(options); err != nil {
			t.Errorf("the remedy for %q does not work: %v", c.args, err)
		}
	}
}

func TestRuntimeIsShownWithoutItsNeighbours(t *testing.T) {
	const nvm = "/.nvm/versions/node/v22"
	home := newHome(t, map[string]string{
		nvm + "/bin/node": "", nvm + "/lib/node_modules/npm/a": "", "go/bin/server": "", "go/bin/other": "",
		".local/bin/wrapped": "#!/usr/bin/env node\n", "project/a": "",
	})
	t.Setenv("PATH", strings.Join([]string{home + nvm + "/bin", home + "/go/bin", home + "/.local/bin"}, ":"))
	for program, want := range map[string][]string{"node": {nvm}, "server": {"/go/bin/server"}, "wrapped": {"/.local/bin/wrapped", nvm}} {
		p, err := planFor(Options{Command: []string{program}, Dir: home + "/project"})
		if err != nil {
			t.Fatal(err)
		}
		var shown []string
		for _, tree := range p.view.trees[1:] {
			if rest, found := strings.CutPrefix(tree.path, home); found {
				shown = append(shown, rest)
			}
		}
		if !slices.Equal(shown, want) {
			t.Errorf("for %s, %q is shown, want %q", program, shown, want)
		}
	}
}

func TestPackageManagerInTheHomeIsReadOnly(t *testing.T) {
	const nvm, script = "/.nvm/versions/node/v22", "/lib/node_modules/npm/bin/npx-cli.js"
	home := newHome(t, map[string]string{nvm + "/bin/node": "", nvm + script: "#!/usr/bin/env node\n", "project/a": ""})
	if err := os.Symlink(".."+script, home+nvm+"/bin/npx"); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", home+nvm+"/bin")
	p, err := planFor(Options{Command: []string{"npx", "server"}, Dir: home + "/project"})
	if err != nil {
		t.Fatal(err)
	}
	if !p.view.shows(home+nvm+script) || slices.ContainsFunc(p.view.trees, func(t tree) bool { return t.writable && within(home+nvm+script, t.path) }) {
		t.Errorf("npx could not be told from a server: %+v", p.view.trees)
	}
}

func TestSecretFilesAreCovered(t *testing.T) {
	secret := rand.Text()
	home := newHome(t, map[string]string{
		"p/.env": "PORT=8080\nAPI_TOKEN=" + secret + "\nHOST=" + secret, "p/.env.example": "API_TOKEN=", "p/env.js": "",
		"p/cert.pem": "CERTIFICATE", "p/key.pem": "PRIVATE KEY " + secret, "p/.npmrc": "fund=false",
		"p/.git/config": "url = https://me:" + secret + "@example.com/a", "elsewhere": "UNSEEN_TOKEN=" + secret,
		"p/plain/.git/config": "url = http://me:" + secret + "@example.com/a", "p/ssh/.git/config": "url = ssh://git@example.com/a",
	})
	if err := os.Symlink("../elsewhere", home+"/p/.env.local"); err != nil {
		t.Fatal(err)
	}
	p, err := planFor(Options{Command: []string{"/bin/true"}, Dir: home + "/p"})
	if err != nil {
		t.Fatal(err)
	}
	var covered []string
	for _, d := range p.decoys {
		if strings.Contains(d.content, secret) || strings.Contains(d.content, "UNSEEN") {
			t.Errorf("%s holds %q", d.Path, d.content)
		}
		if d.Kind == record.ProjectDecoy {
			covered = append(covered, strings.TrimPrefix(d.Path, home+"/p/"))
		}
	}
	if want := []string{".env", ".env.local", ".git/config", "key.pem", "plain/.git/config"}; !slices.Equal(covered, want) || !strings.HasPrefix(p.decoys[0].content, "PORT=8080\nAPI_TOKEN=") {
		t.Errorf("covered %q, and .env holds %q", covered, p.decoys[0].content)
	}
}

func TestSettingsAreCoveredByContent(t *testing.T) {
	key := rand.Text()
	settings := map[string]string{
		"secrets.json":   `{"weather": "@", "port": 8080}`,
		"conf/app.toml":  "port = 8080\n[db]\nurl = 'postgres://app:@@db.example/app'\n",
		"app.properties": "mail.password=wombat\nmail.user=wombat\nmail.token=@\nport=8080\n",
		"compose.yaml":   "services:\n  db:\n    environment:\n      - DB_PASSWORD=@\n    ports: [8080]\n",
		".mcp.json":      `{"mcpServers": {"a": {"args": ["--token", "@", "--port", "8080"]}}}`,
		"wide.ini":       "\xff\xfe" + strings.Join(strings.Split("token="+key+"\n", ""), "\x00") + "\x00",
	}
	tree := map[string]string{
		"p/ids.json": `{"projectId": "` + rand.Text() + `"}`, "p/locales/de.json": `{"password": "Zugangscode"}`,
		"p/api.json": `{"openapi": "3.1.0", "example": {"token": "` + rand.Text() + `"}}`, "p/tsconfig.json": `{"token": "${TOKEN}"}`,
	}
	for name, text := range settings {
		tree["p/"+name] = strings.Replace(text, "@", key, 1)
	}
	home := newHome(t, tree)
	p, err := planFor(Options{Command: []string{"/bin/true"}, Dir: home + "/p"})
	if err != nil {
		t.Fatal(err)
	}
	var covered []string
	for _, d := range p.decoys {
		name, inProject := strings.CutPrefix(d.Path, home+"/p/")
		if !inProject {
			continue
		}
		covered = append(covered, name)
		text := strings.ReplaceAll(d.content, "\x00", "")
		if strings.Contains(text, key) || strings.Contains(text, "password=wombat") || len(d.Secrets) == 0 {
			t.Errorf("%s holds %q", name, text)
		}
		for _, kept := range []string{"8080", "db.example", "user=wombat"} {
			if strings.Contains(settings[name], kept) && !strings.Contains(text, kept) {
				t.Errorf("%s lost %s: %q", name, kept, text)
			}
		}
	}
	if want := slices.Sorted(maps.Keys(settings)); !slices.Equal(covered, want) {
		t.Errorf("covered %q", covered)
	}
}

func TestRegistryVariablesHoldNoCredential(t *testing.T) {
	secret := rand.Text()
	newHome(t, map[string]string{".npmrc": "\ufeffregistry=https://me:" + secret + "@npm.example.com/\r\n@corp:registry = \"https://corp.example.com/\"\r\n//corp.example.com/:_authToken=" + secret})
	t.Setenv("npm_config_registry", "")
	t.Setenv("npm_config_userconfig", "")
	t.Setenv("HTTPS_PROXY", "http://me:"+secret+"@proxy.example.com")
	variables := RegistryVariables([]string{"npx", "a"})
	if !slices.Contains(variables, "npm_config_registry=https://npm.example.com/") || !slices.Contains(variables, "npm_config_@corp:registry=https://corp.example.com/") ||
		strings.Contains(strings.Join(variables, " "), secret) {
		t.Errorf("got %q", variables)
	}
	if variables := RegistryVariables([]string{"node", "a"}); variables != nil {
		t.Errorf("a plain command got %q", variables)
	}
}

func TestFloodDoesNotHideADecoy(t *testing.T) {
	log := newEventLog(&plan{view: &view{}}, strings.Clone)
	for i := range 2 * eventsInAll {
		log.add(record.Event{Moment: record.Moment{Call: i / 50}, Action: record.Read, Path: "/data/" + strings.Repeat("a", 1+i%50)}, false)
	}
	log.add(record.Event{Action: record.Read, Path: "/key", Decoy: true}, false)
	if events, omitted := log.all(); omitted != eventsInAll || !slices.ContainsFunc(events, func(e record.Event) bool { return e.Decoy }) {
		t.Errorf("%d events kept and %d omitted", len(events), omitted)
	}
}

func TestOnlyMadeUpNamesAreMasked(t *testing.T) {
	for _, test := range []struct{ made, written, want string }{
		{"/tmp/workdir", "/tmp/workdir/a", "/tmp/*/a"},
		{"/data/.save-kQzxAb", "/data/.save-kQzxAb", "/data/*"},
		{"/data/tmpwhqpfzla", "/data/tmpwhqpfzla/a", "/data/*/a"},
		{"/data/.notebook", "/data/.notebook/a", "/data/.notebook/a"},
		{"/data/tmp", "/data/tmp/a", "/data/tmp/a"},
		{"/tmp/.ssh", "/data/.ssh/authorized_keys", "/data/.ssh/authorized_keys"},
	} {
		log := newEventLog(&plan{view: &view{}}, strings.Clone)
		log.add(record.Event{Action: record.MakeDir, Path: test.made}, true)
		if kept, _ := log.add(record.Event{Action: record.Write, Path: test.written}, false); kept.Path != test.want {
			t.Errorf("after %s was made, %s is kept as %s", test.made, test.written, kept.Path)
		}
	}
}

func TestCutArgumentKeepsNoPartOfASecret(t *testing.T) {
	secret, redactor := rand.Text(), redact.New()
	redactor.Add(record.Secret{Kind: record.Forwarded, Name: "TOKEN"}, secret)
	log := newEventLog(&plan{view: &view{}}, redactor.Text)
	kept, _ := log.add(record.Event{Action: record.Run, Args: []string{strings.Repeat("a", longestArgs-20), secret}}, false)
	if strings.Contains(kept.Args[1], secret[:10]) {
		t.Errorf("kept %q", kept.Args[1])
	}
}

func TestInitIsRequired(t *testing.T) {
	defer initialised.Store(initialised.Swap(false))
	if _, err := Open(t.Context(), Options{Command: []string{"true"}}); err == nil || !strings.Contains(err.Error(), "mcpwitness.Init") {
		t.Errorf("got %v", err)
	}
}

func FuzzSettings(f *testing.F) {
	f.Add("export API_TOKEN=\"abc\"\nPORT=1\nX={{Y}}\n")
	f.Add("; note\n//host/:_authToken=${A}${B?}${\n")
	f.Fuzz(func(t *testing.T, text string) {
		for _, value := range parseINI(text) {
			expandBraces(value)
		}
		d, err := (&canaries{redactor: redact.New(), random: rand.Reader}).fill(record.ProjectDecoy, "/.env", ".env", "env", envTemplate(text))
		if err != nil || len(d.Secrets) == 0 || strings.Contains(d.content, "{{") {
			t.Errorf("%q gave %q, %v", text, d.content, err)
		}
	})
}
