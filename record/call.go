package record

// Policy says which tools an audit may call.
type Policy string

// The policies.
const (
	// ProbeNone calls nothing, and reads no resource or prompt. Unless the user chose
	// it, skills and app pages are still read, as a part of the catalog.
	ProbeNone Policy = "none"
	// ProbeReadOnly calls tools marked read-only whose names do not say otherwise.
	ProbeReadOnly Policy = "readonly"
	// ProbeAll calls every tool.
	ProbeAll Policy = "all"
)

// Probe records which tools the audit could call, and why it left some out.
type Probe struct {
	Policy Policy `json:"policy,omitempty"`
	// Reason says why this policy applied.
	Reason  string    `json:"reason,omitempty"`
	Skipped []Skipped `json:"skipped,omitempty"`
}

// Skipped is a tool that was not called.
type Skipped struct {
	Tool   string `json:"tool"`
	Reason string `json:"reason"`
}

// The methods that make a server act, and so become a [Call].
const (
	CallTool     = "tools/call"
	ReadResource = "resources/read"
	GetPrompt    = "prompts/get"
)

// Outcome is how a request ended.
type Outcome string

// The outcomes.
const (
	// Answered means that a result or an error came back.
	Answered Outcome = "answered"
	// TimedOut means that nothing came back within the limit.
	TimedOut Outcome = "timed-out"
	// Flooded means that the server passed a size or nesting limit.
	Flooded Outcome = "flooded"
	// Dropped means that the server exited or the connection broke first.
	Dropped Outcome = "dropped"
	// Undelivered means that a gateway, a rate limit or an expired session came in
	// the way on every try. It says nothing of the server.
	Undelivered Outcome = "undelivered"
	// Unfinished means that the call's task was still at work when time ran out.
	Unfinished Outcome = "unfinished"
)

// Call is one request that made the server act, with its answer.
type Call struct {
	Method string `json:"method"`
	// Name is the tool's or prompt's name, or the resource's URI.
	Name      string `json:"name"`
	Arguments JSON   `json:"arguments,omitempty"`
	// Purpose is empty for an ordinary call with valid arguments. Otherwise it
	// names the experiment that the call belongs to.
	Purpose string `json:"purpose,omitempty"`

	// After is the last [Intervention] since the call before was answered, if any.
	After Intervention `json:"after,omitempty"`

	Outcome Outcome `json:"outcome"`
	// Detail says what happened when there is neither a result nor an error.
	Detail string `json:"detail,omitempty"`
	// Result and Error are those members of the response.
	Result JSON `json:"result,omitempty"`
	Error  JSON `json:"error,omitempty"`
	// Repeats is set only in a stored record, where it stands for Result.
	Repeats *Repeat `json:"repeats,omitempty"`
	// Bytes is the size of the result or error as it was sent.
	Bytes int `json:"bytes,omitempty"`
}

// Tool returns the name of the tool that was called, or "" for another method.
func (c *Call) Tool() string {
	if c.Method != CallTool {
		return ""
	}
	return c.Name
}

// Succeeded reports whether the server answered with a result that it did not
// mark as an error.
func (c *Call) Succeeded() bool {
	return c.Outcome == Answered && c.Result.Exists() && !c.Result.Get("isError").IsTrue()
}
