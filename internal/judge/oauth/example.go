package oauth

import (
	"encoding/json"

	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

const (
	exampleServer   = "https://mcp.example.com/mcp"
	exampleIssuer   = "https://login.example.com"
	exampleMetadata = "https://mcp.example.com/.well-known/oauth-protected-resource/mcp"
)

// example is the record of a correct server, after one change. A nil change
// leaves the correct twin of every firing example.
func example(about string, change func(*record.Record)) rule.Example {
	rec := &record.Record{
		Format: record.Format,
		Target: record.Target{URL: exampleServer},
		Server: record.Server{Revision: record.Revision20260728},
		Authorization: &record.Authorization{
			Challenge:   `Bearer resource_metadata="` + exampleMetadata + `", scope="notes"`,
			Reach:       "public",
			NoToken:     401,
			MadeUpToken: 401,
			Login:       &record.Login{Issuer: exampleIssuer, Interactive: true, NamedItself: true, Audience: []string{exampleServer}},
			Documents: []record.Document{{
				Kind: record.ResourceMetadata, URL: exampleMetadata, Status: 200,
				Body: `{"resource": "` + exampleServer + `", "authorization_servers": ["` + exampleIssuer + `"]}`,
			}, {
				Kind: record.IssuerMetadata, Issuer: exampleIssuer, URL: exampleIssuer + "/.well-known/oauth-authorization-server", Status: 200,
				Body: `{"issuer": "` + exampleIssuer + `", "authorization_endpoint": "` + exampleIssuer + `/authorize",
					"token_endpoint": "` + exampleIssuer + `/token", "code_challenge_methods_supported": ["S256"],
					"client_id_metadata_document_supported": true, "authorization_response_iss_parameter_supported": true}`,
			}},
		},
	}
	if change != nil {
		change(rec)
	}
	text, _ := json.Marshal(rec) // plain data, and the rules' test loads each example
	return rule.Example{About: about, Record: string(text)}
}

func correct() rule.Example { return example("a correct server", nil) }

// withKey is a server that wants a key of its own, and publishes nothing.
func withKey() rule.Example {
	return example("a server with keys of its own", func(rec *record.Record) {
		rec.Authorization = &record.Authorization{Challenge: "Bearer", NoToken: 401, MadeUpToken: 401, Documents: []record.Document{
			{Kind: record.ResourceMetadata, URL: exampleMetadata, Status: 404},
			{Kind: record.IssuerMetadata, Issuer: "https://mcp.example.com", Status: 404},
		}}
	})
}

func inResource(member string, value record.JSON) func(*record.Record) {
	return inDocument(0, member, value)
}

func inIssuer(member string, value record.JSON) func(*record.Record) {
	return inDocument(1, member, value)
}

func inDocument(index int, member string, value record.JSON) func(*record.Record) {
	return func(rec *record.Record) {
		changed := &rec.Authorization.Documents[index]
		changed.Body = changed.Body.With(member, value)
	}
}

// answers has the fetch of a document end in a status and no document.
func answers(index, status int) func(*record.Record) {
	return func(rec *record.Record) {
		changed := &rec.Authorization.Documents[index]
		changed.Status, changed.Body = status, ""
	}
}

func challenges(header string) func(*record.Record) {
	return func(rec *record.Record) { rec.Authorization.Challenge = header }
}

func in(revision record.Revision, change func(*record.Record)) func(*record.Record) {
	return func(rec *record.Record) {
		rec.Server.Revision = revision
		change(rec)
	}
}
