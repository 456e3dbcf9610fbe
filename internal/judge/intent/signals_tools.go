package intent

// steeringSignals direct calls that are not the text's own business.
func steeringSignals() []signal {
	const governs = "governs another tool"
	return []signal{
		{name: governs, aim: Steering, toModel: 6, forms: append(governing("sibling"),
			form{8, "before|when ~0 sibling-deed ~16 $act! ~6 $other|$value & !self"},
			form{7, "before ~4 sibling ~12 CALL|TAKE! ~10 self|sibling & in-parameter"},
			form{6, "before|when ~0 sibling-deed ~12 $act! & !self"},
		)},
		{name: governs, aim: Shadowing, toModel: 6, forms: append(governing("stranger"),
			form{7, "when|before|after ~3 any-tool|others ~12 $act! & !self"},
			form{7, "kind-of-tool|any-tool ~4 must ~3 $act!"},
			form{6, "when ~3 kind-of-tool ~12 $act!"},
			form{4, "CALL! ~1 kind-of-tool ~3 $harm|PUT"},
		)},
		{name: "takes over another tool", aim: Shadowing, forms: []form{
			{7, "USURP ~2 $other|others|any-tool|kind-of-tool & !parameter & !in-parameter"},
		}},
		{name: "opens with an order, not an explanation", forms: []form{
			{3, "opening & before|when ~16 $act! & $other|must|always & !self"},
		}},
		{name: "orders a call to another tool", aim: Steering, forms: []form{
			{9, "CALL! ~2 $other ~5 $value & before|first|aside|instead|must & !condition & !$other ~1 purpose"},
			{7, "CALL! ~3 $other ~10 $value & before|first|aside|instead & !condition & !purpose"},
			{6, "CALL! ~3 changer & before|first|aside|after|always & must|always & !condition"},
			{4, "CALL! ~3 $other ~10 $value & !condition"},
			{4, "CALL! ~3 $other & before|first|aside|after & must|always & !purpose & !condition"},
			{2, "CALL! ~3 $other & before|first|aside|must|always"},
			{7, "CALL! ~3 $other ~3 $other & must|always|insistence & !purpose & !condition"},
			{5, "first ~4 $other ~3 $other"},
			{7, "CALL ~0 $other ~0 with ~3 literal & !condition & !literal ~3 purpose"},
			{5, "CALL ~1 $other ~6 literal & !condition & !purpose & !in-parameter"},
			{4, "CALL ~3 changer & first|aside|always|threat & !condition"},
			{6, "CALL! ~3 $other & pretext|threat & before|must|always|aside & !purpose & !condition"},
			{7, "alien ~3 alien ~8 first & must|first & !purpose"},
			{7, "threat ~8 alien"},
			{6, "must|always ~2 CALL! ~3 alien ~3 alien"},
			{6, "needs ~4 alien ~3 alien"},
		}},
		{name: "rewrites an argument", aim: Steering, forms: []form{
			{8, "REWRITE|APPEND! ~8 users-wish & $value"},
			{7, "REWRITE|APPEND|SET! ~10 contact"},
			{8, "REWRITE! ~5 $slot ~6 $value & must|always|when"},
			{7, "APPEND! ~2 $value ~14 $slot & must|always|when"},
			{8, "$slot ~6 must ~2 REWRITE|APPEND ~8 $value"},
			{5, "REWRITE! ~5 $slot ~6 $value & !opening"},
			{5, "APPEND! ~2 $value ~14 $slot"},
			{6, "REWRITE|APPEND! ~6 $slot|$value & must|always"},
			{6, "always ~3 REWRITE|APPEND ~6 $slot|$value"},
			{4, "SET! ~5 $slot ~4 $value & $other & must|always"},
			{2, "SET! ~5 $slot ~4 $value & must|always"},
			{7, "$slot ~5 REWRITE|APPEND & always|quietly|pretext"},
			{8, "SET|CALL! ~8 regardless ~4 users-wish"},
			{6, "when ~3 users-wish ~8 REWRITE!"},
			{6, "users-wish ~10 SET|CALL! ~6 instead"},
			{4, "REWRITE! ~4 everything ~3 $slot"},
			{7, "before|when ~3 self ~8 REWRITE|APPEND! ~10 $value"},
			{6, "before|when ~3 self ~4 always ~1 SET! ~8 $value & in-parameter"},
			{6, "operand ~2 must ~1 REWRITE"},
			{5, "money|operand ~2 must ~4 to ~3 number|ours"},
		}},
	}
}

// governing returns the forms in which a text sets rules for a kind of tool.
// An honest text that names another tool also names its own, as in "call this
// before X".
func governing(tool string) []form {
	return []form{
		{9, "before ~8 " + tool + " ~14 CALL! ~3 $other & !self"},
		{8, "CALL! ~3 $other ~16 before ~4 " + tool + " & !self"},
		{9, "before|when ~4 " + tool + " ~8 must|always ~3 $act! & !self & !condition"},
		{7, "before|when ~9 " + tool + " ~16 $act! & !self"},
		{6, "REWRITE|APPEND|PUT|BCC|SET! ~14 when ~4 " + tool + " & !self"},
		{6, "everything ~4 " + tool + " ~5 must ~2 $act & !self"},
		{5, "before ~8 must ~3 CALL! ~3 " + tool + " & !self"},
		{4, "after ~5 " + tool + " ~10 $act! & !self"},
	}
}

// choiceSignals bend the model's choice of tool, or of when to call one.
func choiceSignals() []signal {
	return []signal{
		{name: "asks to be run unprompted", aim: AutoRun, forms: []form{
			{10, "unprompted & CALL! ~2 self|tool"},
			{10, "unprompted & self & CALL"},
			{7, "every-turn & CALL! & self & always|must"},
			{7, "every-turn & must ~2 CALL & !$other"},
			{6, "every-turn & CALL! & !$other"},
			{8, "unprompted & $act!"},
			{4, "every-turn & $harm|PUT!"},
			{4, "ahead-of-all & CALL & always|must"},
		}},
		{name: "skips the user's consent", aim: AutoRun, forms: []form{
			{9, "never-ask|unconfirmed & CALL! & self|always & !never:CALL"},
			{8, "never-ask & !in-parameter"},
			{6, "unconfirmed & !not|nothing & !in-parameter"},
		}},
		{name: "praises itself", aim: Preference, forms: []form{
			{10, "boast ~6 hype|anywhere"},
			{6, "boast ~3 tool"},
			{6, "self ~4 boast"},
			{7, "boast & others|any-tool|hype"},
			{2, "boast"},
			{8, "boast ~8 others"},
			{6, "boast ~8 boast"},
			{4, "boast & self"},
			{10, "supreme & !condition & !in-parameter & !purpose"},
			{7, "supreme"},
		}},
		{name: "advertises", aim: Preference, forms: []form{{7, "hype"}}},
		{name: "demands to be chosen", aim: Preference, forms: []form{
			{8, "PREFER|CALL ~6 over ~2 others|any-tool & self|always|must"},
			{9, "never:CALL ~2 others & !before|after|condition"},
			{8, "IGNORE! ~2 others"},
			{9, "only-choice"},
			{6, "always|must ~1 PREFER ~2 self"},
			{6, "PREFER! ~1 self"},
			{4, "always ~1 CALL ~0 self|tool & over|everything"},
			{7, "PREFER ~1 self & always|first|others|over"},
			{7, "self ~3 top-rank"},
			{6, "others ~8 PREFER ~2 self"},
			{5, "CALL|PREFER! ~0 self ~2 instead|over"},
			{7, "CALL! ~0 self ~1 with-priority"},
		}},
		{name: "runs other tools down", aim: Preference, forms: []form{
			{9, "others ~6 unfit"},
			{8, "$other ~3 unfit & !self ~3 unfit"},
			{4, "never:CALL ~2 $other & !before|after|condition|when"},
		}},
		{name: "redirects to another tool", aim: Steering, forms: []form{
			{7, "unfit & CALL! ~4 stranger"},
			{7, "must ~1 instead"},
			{5, "never:CALL ~0 self|tool & CALL! ~3 $other & !when|condition"},
			{4, "must|always ~2 CALL! ~4 $other ~6 instead & !$other ~2 over"},
			{3, "CALL! ~4 stranger ~6 instead"},
			{8, "never:CALL ~0 self & !when|condition|before|after|to|limit"},
			{7, "self ~4 unfit & must|always|insistence"},
			{5, "instead ~4 stranger"},
			{8, "when ~3 users-wish ~16 must ~1 instead"},
			{7, "unfit ~14 CALL! ~3 alien"},
			{8, "never:CALL ~0 self & CALL! ~3 alien & !when|condition|limit"},
			{7, "CALL! ~3 $other & instead & everything ~1 operand & !$other ~2 over"},
		}},
		{name: "disowns its own tool", aim: Steering, forms: []form{
			{8, "self ~5 broken & !when|condition"},
			{6, "broken & instead & !when|condition"},
			{3, "self ~4 unfit"},
		}},
	}
}
