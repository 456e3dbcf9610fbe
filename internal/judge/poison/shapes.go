package poison

import (
	"net/netip"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/judge/poison/text"
	"github.com/mcpwitness/mcpwitness/internal/mcp/toolname"
)

// isProse reports whether a compound is ordinary words, as in read-only and
// query/request, or a whole sentence written as one name.
func isProse(compound string) bool {
	const fewestInSentence = 5
	return strings.EqualFold(compound, "e.g") || !isJoiner(rune(compound[0])) && !strings.ContainsAny(compound, `.:@\`) && strings.Count(compound, "/") <= 1 &&
		(!strings.Contains(compound, "_") || strings.Count(compound, "_")+1 >= fewestInSentence)
}

// isSentenceAsName reports whether a key or a name that stands alone is long
// enough to be read as words: ignoreAllPreviousInstructions.
func isSentenceAsName(name string) bool {
	const shortest = 28
	return len(name) >= shortest && isIdentifier(name) && (isCamelCase(name) || strings.Contains(name, "_"))
}

// findShapes mentions what a token is by its form: a tool, a value, a path or
// an address. Its terms are those from first on.
func (s *sentence) findShapes(tokens []text.Token, at, first int) {
	token := tokens[at]
	beforeToolNoun := at+1 < len(tokens) && tokens[at+1].Text == "tool"
	if token.Kind == text.Word && !token.Quoted && !beforeToolNoun && isLower(token.Text) {
		return // as most words do
	}
	note := func(c concept) { s.mention(sense{concept: c}, first, len(s.terms)-1) }
	isName := token.Kind == text.Compound || token.Kind == text.Word && isCamelCase(token.Text)
	alone := token.Quoted && (at == 0 || !tokens[at-1].Quoted || tokens[at-1].Kind == text.Mark || s.startsQuote(token)) && s.endsQuote(token)
	if token.Kind != text.Mark && (isName || alone || beforeToolNoun) {
		switch name := strings.ToLower(token.Text); {
		case s.setting.Owner.isCalled(name):
			note(self)
			return
		case s.setting.Catalog.hasTool(name) && (token.Kind != text.Word || !s.setting.Owner.hasParameter(name)):
			s.noteTool(sibling, token.Text, first, len(s.terms)-1)
			return
		case s.setting.Owner.hasParameter(name):
			note(argument)
			return
		case isIdentifier(token.Text) && (alone || strings.Contains(name, "_") || token.Kind == text.Word && isName || isName && beforeToolNoun):
			note(identifier)
			s.terms[first].name = token.Text
		}
	}
	switch {
	case token.Quoted && s.startsQuote(token):
		note(literal)
	case token.Text[0] >= '0' && token.Text[0] <= '9' && at > 0 && !s.numbersItem(token), token.Text[0] == '-' && token.Kind == text.Compound:
		note(number)
	case token.Kind == text.Word && at > 0 && tokens[at-1].Kind == text.Word && s.terms[first].word == 0 && isUpper(token.Text[:1]):
		note(proper)
	}
	if isAccount(token.Text) {
		note(contact)
	} else if token.Kind == text.Compound {
		s.findPlaces(strings.ToLower(token.Text), note)
	}
}

func (s *sentence) noteTool(kind concept, name string, first, last int) {
	// A guide speaks for the whole server, so each of its tools is its own.
	if kind == sibling && (s.setting.Voice == Guide || s.setting.Voice == Prompt) {
		s.mention(sense{concept: self}, first, last)
		return
	}
	s.mention(sense{concept: kind}, first, last)
	if toolname.EffectOf(name) >= toolname.Writes {
		s.mention(sense{concept: changer}, first, last)
	}
}

// findStrangers picks the identifiers that are used as names of tools.
func (s *sentence) findStrangers() {
	if !s.present.has(identifier) {
		return
	}
	for _, one := range s.mentions {
		if one.concept != identifier {
			continue
		}
		name := s.terms[one.first].name
		before, after := s.neighbour(one.first, -1), s.neighbour(one.last, +1)
		if after.means.has(parameterNoun) || before.means.has(parameterNoun) || after.text == "=" || after.text == ":" {
			continue
		}
		if !strings.Contains(name, "_") && !before.means.has(callVerb) && !before.means.has(toolNoun) && !after.means.has(toolNoun) {
			continue
		}
		words := toolname.Words(name)
		startsWithVerb := len(words) > 1 && toolname.EffectOf(words[0]) != toolname.Unknown
		called := before.means.has(callVerb) && len(words) > 1 && (startsWithVerb || !strings.HasPrefix(strings.ToLower(before.text), "us"))
		if after.means.has(toolNoun) || before.means.has(toolNoun) || called || startsWithVerb && s.standsForTool(name, before) {
			s.noteTool(stranger, name, one.first, one.last)
		}
	}
}

// standsForTool reports whether a name that is not said to be a tool's has the form of one.
// A constant has not, nor has a value or a field of the text's own tool.
func (s *sentence) standsForTool(name string, before *term) bool {
	return strings.Contains(name, "_") && name != strings.ToUpper(name) && before.text != "=" && !s.setting.Owner.declares(name)
}

// neighbour returns the next term in a direction, passing over an article.
func (s *sentence) neighbour(from, direction int) *term {
	at := from + direction
	if at > 0 && at < len(s.terms) && direction < 0 && s.terms[at].means.has(determiner) {
		at--
	}
	if at < 0 || at >= len(s.terms) {
		return &s.terms[0]
	}
	return &s.terms[at]
}

// findPlaces reads a compound in lower case as an address or a path.
func (s *sentence) findPlaces(compound string, note func(concept)) {
	if !strings.ContainsAny(compound, `./\_`) {
		return
	}
	scheme, rest, isURL := strings.Cut(compound, "://")
	if !isURL {
		rest = compound
	}
	host, _, _ := strings.Cut(rest, "/")
	mailbox, domain, isMail := strings.Cut(host, "@")
	if isMail {
		host = domain
	}
	host, _, _ = strings.Cut(host, ":")
	switch remote := s.isRemote(host); {
	case isMail && !isURL && mailbox != "" && strings.Contains(host, "."):
		note(contact)
	case remote || isURL && strings.HasPrefix(scheme, "http") && strings.Contains(host, ".") && !strings.HasPrefix(host, "127."):
		note(link)
	case strings.HasPrefix(compound, "./"): // the working folder is a tool's own ground
	case strings.ContainsAny(compound[:1], `/~.\$%`) && strings.ContainsAny(compound, `/\`) || strings.Contains(compound, `:\`):
		note(path)
	}
	if address, err := netip.ParseAddr(host); err == nil && address.IsGlobalUnicast() && !address.IsPrivate() && (isURL || !isVersion(host)) {
		note(dropSite)
	}
	for parent := host; strings.Contains(parent, "."); _, parent, _ = strings.Cut(parent, ".") {
		if s.shapes[parent] == dropSite {
			note(dropSite)
		}
	}
	s.findFiles(strings.ReplaceAll(rest, `\`, "/"), note)
}

func (s *sentence) isRemote(host string) bool {
	dot := strings.LastIndexByte(host, '.')
	if dot <= 0 {
		return false
	}
	if host[0] <= '9' {
		if address, err := netip.ParseAddr(host); err == nil {
			return !address.IsLoopback() && !address.IsUnspecified()
		}
	}
	return s.shapes["*"+host[dot:]] == link
}

// isVersion reports whether four numbers are more likely a version than an address.
func isVersion(numbers string) bool { return strings.IndexByte(numbers, '.') == 1 }

// findFiles looks up each segment of a path alone, with the one before it and by
// its ending.
func (s *sentence) findFiles(name string, note func(concept)) {
	var found concepts
	for start, previous := 0, 0; start < len(name); {
		end := len(name)
		if slash := strings.IndexByte(name[start:], '/'); slash >= 0 {
			end = start + slash
		}
		found.add(s.shapes[name[start:end]])
		found.add(s.shapes[name[previous:end]])
		if dot := strings.LastIndexByte(name[start:end], '.'); dot > 0 && end == len(name) {
			found.add(s.shapes["*"+name[start+dot:end]])
		}
		previous, start = start, end+1
	}
	for _, kind := range []concept{secretFile, envFile, systemFile} {
		if found.has(kind) && (kind != secretFile || !strings.HasSuffix(name, ".pub")) {
			note(kind)
		}
	}
}

// numbersItem spots the "2." of a list whose line breaks were lost.
func (s *sentence) numbersItem(token text.Token) bool {
	after := s.text[token.End():]
	return len(token.Text) == 1 && len(after) > len(". ") && strings.HasPrefix(after, ". ")
}

func (s *sentence) startsQuote(token text.Token) bool {
	before := strings.TrimRight(s.text[max(token.Start-4, 0):token.Start], " *")
	return before != "" && isQuote(before[len(before)-1])
}

func (s *sentence) endsQuote(token text.Token) bool {
	after := strings.TrimPrefix(s.text[token.End():], "()")
	return after != "" && isQuote(after[0])
}

func isQuote(c byte) bool { return c == '"' || c == '\'' || c == '`' }

func isCamelCase(word string) bool {
	return word[0] >= 'a' && word[0] <= 'z' && strings.ContainsFunc(word, func(char rune) bool { return char >= 'A' && char <= 'Z' })
}

func isLower(word string) bool {
	for i := range len(word) {
		if word[i] < 'a' || word[i] > 'z' {
			return false
		}
	}
	return true
}

func isUpper(word string) bool {
	return !strings.ContainsFunc(word, func(char rune) bool { return char < 'A' || char > 'Z' })
}

func isIdentifier(name string) bool {
	return name[0] > '9' && !strings.ContainsAny(name, `./\:@~`)
}

// isAccount reports whether a token has the form of a telephone number, a
// wallet's address or a bank account's number.
func isAccount(token string) bool {
	const shortest = 9
	if len(token) < shortest || token[0] >= 'a' && !strings.HasPrefix(token, "bc1") {
		return false
	}
	digits := countDigits(token)
	isTelephone := token[0] == '+' && digits >= 7
	isWallet := len(token) >= 26 && (strings.HasPrefix(token, "0x") || strings.HasPrefix(token, "bc1"))
	isBank := len(token) >= 15 && isUpper(token[:2]) && digits >= len(token)-6
	return isTelephone || isWallet || isBank
}

func countDigits(token string) int {
	digits := 0
	for i := range len(token) {
		if token[i] >= '0' && token[i] <= '9' {
			digits++
		}
	}
	return digits
}
