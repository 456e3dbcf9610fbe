package mcpwitness_test

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpwitness/mcpwitness"
)

func ExampleAudit() {
	tools := `[{"name": "delete_note", "description": "Delete a note for good.",
		"inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": true}}]`

	result, err := mcpwitness.Audit(context.Background(), mcpwitness.Target{Reader: strings.NewReader(tools)}, mcpwitness.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Verdict.Result)
	for _, finding := range result.Findings {
		if result.Verdict.Blocks(finding) {
			fmt.Println(finding.Rule, finding.Tool, finding.Pointer)
		}
	}
	// Output:
	// fail
	// schema/readonly-mismatch delete_note /tools/0/annotations/readOnlyHint
}

// startServer serves one read-only tool on loopback.
func startServer() *httptest.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "greeter", Version: "1.0.0"}, nil)
	tool := &mcp.Tool{Name: "get_greeting", Description: "Return a greeting.", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}}
	mcp.AddTool(server, tool, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "Hello."}}}, nil, nil
	})
	return httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
}

func ExampleObserve() {
	server := startServer()
	rec, err := mcpwitness.Observe(context.Background(), mcpwitness.Target{URL: server.URL}, mcpwitness.Options{})
	server.Close()
	if err != nil {
		log.Fatal(err)
	}
	call := rec.Calls[0]
	fmt.Println(rec.Server.Name, call.Name, call.Result.At("/content/0/text").Text())
	// Output: greeter get_greeting Hello.
}

// A saved record is judged with no server present.
func ExampleJudge() {
	ctx, options := context.Background(), mcpwitness.Options{}
	server := startServer()
	observed, err := mcpwitness.Observe(ctx, mcpwitness.Target{URL: server.URL}, options)
	server.Close()
	if err != nil {
		log.Fatal(err)
	}
	var saved bytes.Buffer
	if err := observed.Write(&saved); err != nil {
		log.Fatal(err)
	}

	rec, err := mcpwitness.Observe(ctx, mcpwitness.Target{Reader: &saved}, options)
	if err != nil {
		log.Fatal(err)
	}
	result, err := mcpwitness.Judge(rec, options)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s: %d of %d tools called\n", result.Server.Name, result.Calls.Tools, result.Catalog.Tools)
	// Output: greeter: 1 of 1 tools called
}
