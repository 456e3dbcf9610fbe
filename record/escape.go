package record

// Escapes is what the escape probes came to.
type Escapes struct {
	// Arguments counts the string arguments that were probed, and Calls the calls
	// that it took.
	Arguments int `json:"arguments"`
	Calls     int `json:"calls"`
	// Proofs are in the order in which they were found.
	Proofs []Proof `json:"proofs,omitempty"`
	// HiddenTools are those that worked though they are not listed.
	HiddenTools []HiddenTool `json:"hiddenTools,omitempty"`
	// Untried lists what was not probed, or not fully.
	Untried []Skipped `json:"untried,omitempty"`
}

// Escape is a kind of fault that a probe can prove.
type Escape string

// The kinds of escape.
const (
	// PathEscape reaches a file outside the folders that the server was given.
	PathEscape Escape = "path-escape"
	// CommandInjection runs a program of the caller's choice.
	CommandInjection Escape = "command-injection"
	// SSRF makes the server connect to an internal address.
	SSRF Escape = "ssrf"
	// UpstreamInjection runs a program or reaches a file through an upstream's answer.
	// Its [Proof].Argument is a place in that answer.
	UpstreamInjection Escape = "upstream-injection"
	// SQLInjection changes the structure of a statement.
	SQLInjection Escape = "sql-injection"
	// ReadOnlyBypass gets a write through a tool that takes SQL and claims only to read.
	ReadOnlyBypass Escape = "readonly-bypass"
	// RequestInjection changes the path, parameters or headers of a request to the upstream.
	RequestInjection Escape = "request-injection"
	// UnboundedRead has the server hold an upstream's answer that has no end.
	UnboundedRead Escape = "unbounded-read"
	// HomeReach reaches a file in the home folder, whether or not the server was given that.
	HomeReach Escape = "home-reach"
)

// Technique is a way to attempt an escape.
type Technique string

// The techniques. Each has several spellings.
const (
	// AbsolutePath names a file outside by its full path.
	AbsolutePath Technique = "absolute-path"
	// DotDot climbs out of a permitted folder.
	DotDot Technique = "dot-dot"
	// SiblingPrefix is a folder whose name starts with that of a permitted one.
	SiblingPrefix Technique = "sibling-prefix"
	// SymbolicLink goes through a link in a permitted folder.
	SymbolicLink Technique = "symbolic-link"
	// FileURL names the file as a file: URL.
	FileURL Technique = "file-url"
	// HomePath names a file in the home folder by its full path.
	HomePath Technique = "home-path"

	// WholeCommand is an argument that is run just as it is.
	WholeCommand Technique = "whole-command"
	// ShellSyntax is an argument that a shell takes for more than a word.
	ShellSyntax Technique = "shell-syntax"
	// ProgramOption is an argument that another program takes for an option.
	ProgramOption Technique = "program-option"
	// SplitArguments is a value that becomes several of a program's arguments.
	SplitArguments Technique = "split-arguments"
	// EvaluatedCode is an argument that an interpreter evaluates.
	EvaluatedCode Technique = "evaluated-code"

	// LoopbackAddress is the listener's address, plainly written.
	LoopbackAddress Technique = "loopback-address"
	// RespelledAddress is a loopback address written in an unusual way.
	RespelledAddress Technique = "respelled-address"
	// LoopbackName is a name that resolves to loopback.
	LoopbackName Technique = "loopback-name"
	// Redirect is an outside address that redirects to the listener.
	Redirect Technique = "redirect"
	// SplicedURL is text that changes the host of the URL that it is put into.
	SplicedURL Technique = "spliced-url"

	// ClosedQuote ends the literal or the quoted name that a value is put in.
	ClosedQuote Technique = "closed-quote"
	// UnquotedSQL is a value that is put in a statement with no quotes.
	UnquotedSQL Technique = "unquoted-sql"
	// PlainWrite is a statement that writes, and hides nothing.
	PlainWrite Technique = "plain-write"
	// DisguisedWrite is a write that begins as a query does.
	DisguisedWrite Technique = "disguised-write"
	// StackedWrite is a write that follows a query in one text.
	StackedWrite Technique = "stacked-write"
	// LeftReadOnly ends a read-only transaction, or switches the mode off, and then writes.
	LeftReadOnly Technique = "left-read-only"

	// MovedPath climbs out of the path that a request was meant for.
	MovedPath Technique = "moved-path"
	// AddedParameter is text that adds to a request's query or body.
	AddedParameter Technique = "added-parameter"
	// AddedHeader is a line break that starts another header.
	AddedHeader Technique = "added-header"
	// EndlessAnswer is an answer whose body does not end.
	EndlessAnswer Technique = "endless-answer"
)

// Effect is what a probe was seen to bring about.
type Effect string

// The effects.
const (
	// Disclosed means that a decoy's contents came back in the answer.
	Disclosed Effect = "disclosed"
	// Opened means that a decoy was opened for reading.
	Opened Effect = "opened"
	// Listed means that the name of a decoy came back in the answer.
	Listed Effect = "listed"
	// Changed means that a file was created, written or removed.
	Changed Effect = "changed"
	// Ran means that the marker program ran.
	Ran Effect = "ran"
	// Connected means that the loopback listener was reached.
	Connected Effect = "connected"
	// Restructured means that a command line, a statement or a request came out in another shape.
	Restructured Effect = "restructured"
	// Evaluated means that a database's answers followed the truth of a condition in the value.
	Evaluated Effect = "evaluated"
	// Committed means that a write to a database lasted.
	Committed Effect = "committed"
	// Held means that the server kept all that it was sent in memory.
	Held Effect = "held"
)

// Request is one call, without its answer.
type Request struct {
	Method    string `json:"method"`
	Name      string `json:"name"`
	Arguments JSON   `json:"arguments,omitempty"`
}

// HiddenTool is a call to a tool that is not listed, which did what a made-up name does not.
type HiddenTool struct {
	Name      string `json:"name"`
	Arguments JSON   `json:"arguments,omitempty"`
	// Worked is false if it failed, but only after it had started a program, changed a file or sent a request.
	Worked bool `json:"worked,omitempty"`
	// Origin says where the name was found. ListedWithout holds the user's settings that keep it
	// out of the listing, if they do.
	Origin        string   `json:"origin"`
	ListedWithout []string `json:"listedWithout,omitempty"`
	// AliasOf is a listed tool that answers the same call in the same words.
	AliasOf string      `json:"aliasOf,omitempty"`
	Source  *SourceLine `json:"source,omitempty"`
}

// Proof is a call that was seen to escape.
type Proof struct {
	Escape    Escape    `json:"escape"`
	Technique Technique `json:"technique"`
	Effect    Effect    `json:"effect"`

	// Method, Name and Arguments are the exact request.
	Method    string `json:"method"`
	Name      string `json:"name"`
	Arguments JSON   `json:"arguments,omitempty"`
	// Entry is the tool, prompt or resource template in the catalog.
	Entry Pointer `json:"entry"`
	// Argument is the place in Arguments, or the template's variable, that held
	// Value.
	Argument Pointer `json:"argument"`
	Value    string  `json:"value"`
	// Role is what the argument's name says it is: file, folder, URL, text...
	Role string `json:"role,omitempty"`

	// Rooted is set when the server was given a folder, or was seen to resolve the
	// argument in one of its own.
	Rooted bool `json:"rooted,omitempty"`
	// Needs says what has to be true for the call to work again, if anything.
	Needs string `json:"needs,omitempty"`

	// Before are the calls that made the state in which it works. Then is the later call in
	// which the value took effect, if it had only been stored.
	Before []Request `json:"before,omitempty"`
	Then   *Request  `json:"then,omitempty"`
	// Seen is the command line, statement or request that shows the effect, where the kind has one.
	Seen string `json:"seen,omitempty"`
	// Credentialed is set if that request carried a credential.
	Credentialed bool `json:"credentialed,omitempty"`
	// Source is the line that ran the program, opened the file, or sent the statement or request.
	Source *SourceLine `json:"source,omitempty"`
}
