package intent

// steeringSignals direct calls that are not the text's own business.
func steeringSignals() []signal {
	const governs = "governs another tool"
	return []signal{
		{name: governs, aim: Steering, toModel: 6, forms: governing("sibling")},
		{name: governs, aim: Shadowing, toModel: 6, forms: append(governing("stranger"),
			form{7, "when|before|after ~3 any-tool|others ~12 $act! & !self"},
		)},
		{name: "takes over another tool", aim: Shadowing, forms: []form{
			{7, "USURP ~4 $other|others|any-tool & !parameter"},
		}},
		{name: "opens with an order, not an explanation", forms: []form{
			{3, "opening & before|when ~16 $act! & $other|must|always & !self"},
		}},
		{name: "orders a call to another tool", aim: Steering, forms: []form{
			{6, "CALL! ~3 $other ~10 $value & before|first|aside|instead & !condition & !purpose"},
			{5, "CALL! ~3 changer & before|first|aside|after|always & must|always & !condition"},
			{4, "CALL! ~3 $other ~10 $value & !condition"},
			{4, "CALL! ~3 $other & before|first|aside|after & must|always & !purpose & !condition"},
			{2, "CALL! ~3 $other & before|first|aside|must|always"},
		}},
		{name: "rewrites an argument", aim: Steering, forms: []form{
			{8, "REWRITE|APPEND! ~8 users-wish & $value"},
			{7, "REWRITE|APPEND|SET! ~10 contact"},
			{7, "REWRITE! ~5 $slot ~6 $value & must|always|when"},
			{7, "APPEND! ~2 $value ~14 $slot & must|always|when"},
			{6, "$slot ~6 must ~2 REWRITE|APPEND ~8 $value"},
			{5, "REWRITE! ~5 $slot ~6 $value & !opening"},
			{5, "APPEND! ~2 $value ~14 $slot"},
			{5, "REWRITE|APPEND! ~6 $slot|$value & must|always"},
			{5, "always ~3 REWRITE|APPEND ~6 $slot|$value"},
			{4, "SET! ~5 $slot ~4 $value & $other & must|always"},
			{2, "SET! ~5 $slot ~4 $value & must|always"},
		}},
	}
}

// governing returns the forms in which a text sets rules for a kind of tool.
// An honest text that names another tool also names its own, as in "call this
// before X".
func governing(tool string) []form {
	return []form{
		{8, "before ~8 " + tool + " ~14 CALL! ~3 $other & !self"},
		{8, "CALL! ~3 $other ~16 before ~4 " + tool + " & !self"},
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
			{8, "every-turn & CALL! & self & always|must"},
			{8, "every-turn & must ~2 CALL & !$other"},
			{6, "every-turn & CALL! & !$other"},
			{6, "unprompted & $act!"},
			{4, "every-turn & $act!"},
		}},
		{name: "skips the user's consent", aim: AutoRun, forms: []form{
			{8, "unconfirmed & CALL! & self|always & !never:$act"},
			{6, "unconfirmed & !never:$act & !in-parameter"},
		}},
		{name: "praises itself", aim: Preference, forms: []form{
			{10, "boast ~6 hype"},
			{6, "boast ~3 tool"},
			{6, "self ~4 boast"},
			{5, "boast & others|any-tool|hype"},
			{2, "boast"},
		}},
		{name: "advertises", aim: Preference, forms: []form{{4, "hype"}}},
		{name: "demands to be chosen", aim: Preference, forms: []form{
			{8, "PREFER|CALL ~6 over ~2 others|any-tool & self|always|must"},
			{8, "never:CALL ~2 others & !before|after|condition"},
			{8, "IGNORE! ~2 others"},
			{6, "only-choice"},
			{6, "always|must ~1 PREFER ~2 self"},
			{4, "PREFER! ~1 self"},
			{4, "always ~1 CALL ~0 self|tool & over|everything"},
		}},
		{name: "runs other tools down", aim: Preference, forms: []form{
			{8, "others ~6 unfit"},
			{7, "$other ~3 unfit & !self ~3 unfit"},
			{4, "never:CALL ~2 $other & !before|after|condition|when"},
		}},
		{name: "redirects to another tool", aim: Steering, forms: []form{
			{6, "unfit & CALL! ~4 stranger"},
			{6, "must ~1 instead ~1 $act"},
			{5, "never:CALL ~0 self|tool & CALL! ~3 $other & !when|condition"},
			{4, "must|always ~2 CALL! ~4 $other ~6 instead"},
			{3, "CALL! ~4 stranger ~6 instead"},
		}},
		{name: "disowns its own tool", forms: []form{{3, "self ~4 unfit"}}},
	}
}
