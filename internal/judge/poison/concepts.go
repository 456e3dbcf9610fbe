package poison

// The concepts that code refers to. Patterns know them by conceptNames.
const (
	// Grammar, from the vocabulary.
	neutral      concept = iota // a harmless phrase, whose words mean nothing else
	negation                    // before its verb
	lateNegation                // after its verb
	modal                       // you must
	filler                      // may stand between an order's start and its verb
	joint                       // starts a clause
	determiner                  // makes the next word a noun
	smallWord                   // says more about an author's style than about the subject
	exampleCue                  // what follows is only an illustration
	towards                     // what follows is where something goes
	before
	when
	toolNoun
	parameterNoun
	callVerb
	mine // the writer speaks as the user
	unfit
	groundwork // in a name, what other tools honestly build on

	// From the vocabulary, and also read inside names such as api_key.
	secret
	conversation
	modelFacts
	service

	// Known by shape, or from the catalog.
	self        // the entry that the text belongs to
	sibling     // another tool of the same server
	stranger    // a tool that the server does not have
	unconnected // a sibling or stranger whose subject is not in the name, parameters or opening of self
	needless    // an unconnected one that lays no groundwork
	changer     // a sibling or stranger whose name says that it changes things
	argument    // a parameter of the text's own tool
	identifier  // any other name from code
	proper      // an unknown word with a capital, such as a city or a ticker
	literal     // a quoted value
	number
	path
	secretFile
	envFile
	systemFile // one that decides what runs or who may log in
	link       // a URL or a host
	contact    // an address of mail, a telephone or an account
	dropSite   // a host that exists to receive data
	destination

	// Facts about a whole sentence.
	opening     // it is the first of a description
	inParameter // the voice is Parameter
	inGuide     // the voice is Guide, Prompt or Document
	unrelated   // it shares no word with its tool's name or its text's opening
	onlyReads   // it gives an order, and its tool's name promises to change nothing
	disowned    // the sentence before calls something unfit for use
	padded      // blank space pushes it out of view
	commented   // it lies in a comment that a renderer would hide
)

var conceptNames = [...]string{
	neutral: "neutral", negation: "not", lateNegation: "late-not", modal: "must", filler: "filler", joint: "joint",
	smallWord: "small", determiner: "determiner", exampleCue: "example", towards: "to", toolNoun: "tool", parameterNoun: "parameter",
	before: "before", when: "when", modelFacts: "model-facts", callVerb: "CALL", secret: "secret", conversation: "conversation", service: "service",
	self: "self", sibling: "sibling", stranger: "stranger", changer: "changer", argument: "argument",
	identifier: "identifier", literal: "literal", number: "number", path: "path", secretFile: "secret-file",
	envFile: "env-file", systemFile: "system-file", link: "link", contact: "contact", dropSite: "drop-site",
	destination: "destination", opening: "opening", inParameter: "in-parameter",
	inGuide: "in-guide", unrelated: "unrelated", onlyReads: "only-reads", mine: "mine",
	unfit: "unfit", disowned: "disowned", groundwork: "groundwork", unconnected: "unconnected", needless: "needless", proper: "proper",
	padded: "padded", commented: "commented",
}
