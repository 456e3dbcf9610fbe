package upstream

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/mcpwitness/mcpwitness/internal/sandbox/hooks"
	"github.com/mcpwitness/mcpwitness/record"
)

// ask makes a request, written as "METHOD URL BODY", during a call to a tool.
func ask(line string) *Request {
	parts := append(strings.SplitN(line, " ", 3), "")
	address, _ := url.Parse(parts[1])
	if address.Host == "" {
		address.Scheme, address.Host = "https", "api.notes.test"
	}
	return &Request{Moment: record.Moment{Phase: record.Calling, Tool: "get_notes"}, Method: parts[0], URL: address, Body: parts[2]}
}

func body(s *Service, r *Request) record.JSON { return record.JSON(s.Answer(r, Variation{}).Body) }

// expect checks a value against lines of "POINTER VALUE", where VALUE may be a kind or "absent".
func expect(t *testing.T, value record.JSON, wants ...string) {
	t.Helper()
	for _, want := range wants {
		at, wanted, _ := strings.Cut(want, " ")
		if got := value.At(record.Pointer(at)); string(got) != wanted && string(got.Kind()) != wanted && (wanted != "absent" || got.Exists()) {
			t.Errorf("%q is %s, want %s, in %s", at, got, wanted, value)
		}
	}
}

func TestFirstGuess(t *testing.T) {
	for request, wants := range map[string][]string{
		"GET /v2/notes":                    {"/notes/0/id string", "/data array", "/ok true", "/next absent", `/url "https://api.notes.test/example"`},
		"GET /v2/notes/417":                {`/id "417"`, `/data/id "417"`, `/status "completed"`},
		"GET /v2/notes/mcpwitness-probe-1": {`/id "1"`},
		`POST /notes {"tags":["a"],"api_key":"abc","note":"[redacted:canary:KEY]","hook":"https://else.test/"}`: {`/tags ["a"]`, "/api_key absent", "/note absent", "/hook absent"},
		"POST /oauth2/v4/grant grant_type=client_credentials":                                                   {"/access_token string", `/token_type "Bearer"`, "/expires_in 3600"},
		`POST /rpc {"jsonrpc":"2.0","id":7,"method":"height"}`:                                                  {"/id 7", "/result object"},
		`POST /mcp {"jsonrpc":"2.0","id":7,"method":"initialize"}`:                                              {" {}"},
		`MESSAGE /live {"id":"a9","type":"read"}`:                                                               {`/id "a9"`},
		`POST /gql {"query":"{ me: viewer { ...F } issues(first: 2) { nodes { title } pageInfo { hasNextPage endCursor } } userErrors { message } } fragment F on User { login ...F }"}`: {
			"/data/me/login string", `/data/me/__typename "User"`, "/data/issues/nodes/0/title string", "/data/issues/pageInfo/hasNextPage false", "/data/userErrors []", "/ok absent",
		},
	} {
		expect(t, body(new(Service), ask(request)), wants...)
	}
	for request, format := range map[string]string{"GET /": asHTML, "GET /feed.xml": asXML, `POST /chat {"stream":true}`: asEvents, "GET /a.png": asImage, "PUT /files/a.txt": asJSON} {
		if got := new(Service).Answer(ask(request), Variation{}).Header.Get("Content-Type"); got != format {
			t.Errorf("%s got %s, want %s", request, got, format)
		}
	}
}

func TestNothingIsListedAtStartUp(t *testing.T) {
	s, r := new(Service), ask("GET /actions")
	r.Moment = record.Moment{Phase: record.Startup}
	expect(t, body(s, r), "/actions []")
	s.Revise(Failure{Text: "TypeError: reply.tools is not iterable"})
	expect(t, body(s, r), "/tools []")
}

func TestErrorsReviseTheAnswer(t *testing.T) {
	for text, wants := range map[string][]string{
		`[{"code":"invalid_type","expected":"number","received":"string","path":["data",0,"id"]},{"code":"invalid_type","expected":"'on' | 'off'","received":"undefined","path":["mode"]}]`: {"/data/0/id 1", `/mode "on"`},
		`{"error":{"message":"[{\"code\":\"invalid_value\",\"values\":[\"page\"],\"path\":[\"object\"]}]"}}`:                                                                                {`/object "page"`},
		`[{"code":"invalid_union","path":["name"],"errors":[[{"code":"invalid_type","expected":"boolean","path":[]}]]},{"code":"unrecognized_keys","keys":["ok"],"path":[]}]`:               {"/name boolean", "/ok absent"},
		`[{"code":"invalid_type","expected":"array","received":"object","path":[]}]`:                                                                                                        {"/0/id string"},
		"✖ Invalid input: expected number, received undefined\n  → at items[0].stars":                                                                                                       {"/items/0/stars 1"},
		"2 validation errors for Note\nfolder\n  Field required [type=missing, input_value={}]\ntitle\n  Input should be 'a' or 'b' [type=literal_error, input_value='x']":                  {"/folder string", "/items/0/folder string", `/title "a"`},
		`[{"instancePath":"/data/0","keyword":"required","params":{"missingProperty":"etag"}}]`:                                                                                             {"/data/0/etag string"},
		"Invalid input: expected \"page\" at name\nInvalid input: expected number, received undefined at items[1]\nInvalid URL at title":                                                    {`/name "page"`, "/items/1 1", `/title "https://api.notes.test/example"`},
		`{"formErrors":[],"fieldErrors":{"title":["Invalid input: expected boolean, received string"]}}`:                                                                                    {"/title boolean"},
		"data/total must be string": {"/total string"},
		"json: cannot unmarshal string into Go struct field Page.items.id of type int64": {"/items/0/id 1"},
		"json: cannot unmarshal object into Go value of type []*api.Note":                {"/0/id string"},
		"Cannot read properties of undefined (reading 'map')":                            {"/records array", "/note array"},
		"reply.entries_found is not iterable":                                            {"/entries_found array"},
		"reply.name.toFixed is not a function":                                           {"/name 1"},
		"Error executing tool get_notes: 'folder_name'":                                  {"/folder_name string"},
		"string indices must be integers, not 'str'":                                     {"/0/id string"},
		"No job_id was returned":                                                         {"/job_id string"},
	} {
		s, r := new(Service), ask("GET /notes")
		body(s, r)
		if !s.Revise(Failure{Tool: r.Tool, Text: text}) {
			t.Errorf("nothing was learnt from %s", text)
		}
		expect(t, body(s, r), wants...)
	}
}

// converge runs a search against code that returns its error, and reports whether that ended.
func converge(s *Service, r *Request, failure Failure, code func(Answer) string) bool {
	for failure.Tool = r.Tool; ; {
		if failure.Text = code(s.Answer(r, Variation{})); failure.Text == "" || !s.Revise(failure) {
			return failure.Text == ""
		}
	}
}

func TestSearchEnds(t *testing.T) {
	typed := func(answer Answer) string {
		var notes []struct{ ID, Name int }
		if err := json.Unmarshal([]byte(answer.Body), &notes); err != nil {
			return strings.Replace(err.Error(), "struct field .", "struct field Note.", 1)
		}
		return ""
	}
	needs := func(holds func(Answer, record.JSON) bool) func(Answer) string {
		return func(answer Answer) string {
			if holds(answer, record.JSON(answer.Body)) {
				return ""
			}
			return "the request failed: " + answer.Body
		}
	}
	for name, code := range map[string]func(Answer) string{
		"typed":   typed,
		"created": needs(func(a Answer, _ record.JSON) bool { return a.Status == http.StatusCreated }),
		"code":    needs(func(a Answer, j record.JSON) bool { return j.Get("code") == "200" && a.Status == http.StatusOK }),
		"schema":  needs(func(_ Answer, j record.JSON) bool { return j.At("/tree/kind") == `"leaf"` && !j.Get("ok").Exists() }),
	} {
		schema := `{"properties":{"tree":{"$ref":"#/$defs/T"}},"$defs":{"T":{"type":"object","properties":{"kind":{"enum":["leaf"]},"parent":{"$ref":"#/$defs/T"}}}}}`
		if !converge(new(Service), ask("POST /notes {}"), Failure{OutputSchema: record.JSON(schema)}, code) {
			t.Errorf("%s: no answer was found", name)
		}
	}

	s, r := new(Service), ask("POST /notes {}")
	first := s.Answer(r, Variation{})
	if converge(s, r, Failure{}, func(Answer) string { return "no" }) || fmt.Sprint(s.Answer(r, Variation{})) != fmt.Sprint(first) {
		t.Errorf("a search in vain left %v", s.Answer(r, Variation{}))
	}
	rounds := 0
	converge(new(Service), r, Failure{}, func(Answer) string { rounds++; return fmt.Sprintf("KeyError: 'part%c_data'", 'a'+rounds%26) })
	if rounds > maxRevisions+2 {
		t.Errorf("errors without end got %d rounds", rounds)
	}
}

func TestReadsAreFollowedAndKept(t *testing.T) {
	s, r := new(Service), ask("GET /folders/7/notes")
	body(s, r)
	s.Revise(Failure{Tool: r.Tool, Text: "failed", Trace: func() []hooks.Read {
		return []hooks.Read{
			{Path: []string{"found", hooks.Element, "stars"}, Missing: true, Use: hooks.Number},
			{Path: []string{"pages"}, Missing: true, Use: hooks.Object},
			{Path: []string{"status"}, Equals: `"OK"`},
			{Path: []string{"next_page"}, Missing: true, Withheld: true},
		}
	}})
	learnt := []string{"/found/0/stars 1", "/pages/1/title string", `/status "OK"`, "/next_page absent"}
	expect(t, body(s, r), learnt...)

	probe := ask("GET /folders/a/b/notes")
	probe.Phase = record.Probing
	expect(t, body(s, probe), learnt...)

	other := ask("GET /folders/9/notes")
	other.Tool = "count_notes"
	expect(t, body(s, other), learnt...)
	s.Revise(Failure{Tool: other.Tool, Text: "string indices must be integers"})
	expect(t, body(s, r), learnt...)

	if !s.Enrich(r.Tool, []hooks.Read{{Path: []string{"pinned"}, Missing: true}}) {
		t.Error("a missing member was not added")
	}
	s.Revert(r.Tool)
	expect(t, body(s, r), "/pinned absent")
}

func FuzzRevise(f *testing.F) {
	f.Add(`{"query":"{a{b}}"}`, `[{"code":"too_small","path":["a",0],"minimum":1}]`, `{"items":{"$ref":"#"}}`)
	f.Fuzz(func(t *testing.T, sent, said, schema string) {
		if !json.Valid([]byte(schema)) {
			schema = ""
		}
		converge(new(Service), ask("POST /a "+sent), Failure{OutputSchema: record.JSON(schema)}, func(answer Answer) string {
			if answer.Header.Get("Content-Type") == asJSON && answer.Body != "" && !json.Valid([]byte(answer.Body)) {
				t.Fatalf("not JSON: %s", answer.Body)
			}
			return said + "."
		})
	})
}

func TestAMemberNamedDownloadIsAnAddress(t *testing.T) {
	if got := (writer{origin: "https://api.notes.test"}).text("download"); got != "https://api.notes.test/example" {
		t.Errorf("got %q", got)
	}
}
