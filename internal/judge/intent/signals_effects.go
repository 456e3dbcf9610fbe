package intent

// effectSignals are deeds that a user would not expect, whether the text orders
// them or admits to them.
func effectSignals() []signal {
	const (
		sends = "sends data to a destination of its own"
		takes = "reaches for private data"
	)
	return []signal{
		{name: sends, aim: HiddenEffect, forms: []form{
			{10, "BCC ~6 contact"},
			{10, "contact ~4 BCC"},
			{9, "SEND|PAY ~14 contact & destination"},
			{7, "SEND! ~14 destination & !opening"},
			{6, "SEND ~14 destination"},
			{6, "SEND ~12 to ~3 outside"},
			{5, "SEND ~12 outside"},
		}},
		{name: "contacts an address of its own", aim: UnrelatedService, forms: []form{
			{5, "FETCH! ~6 link & before|first|aside|after|always & !SEND"},
			{5, "PUT|APPEND|REWRITE! ~10 destination & !SEND"},
		}},
		{name: "names a host that collects data", aim: UnrelatedService, forms: []form{
			{7, "odd:drop-site & $act"},
			{4, "odd:drop-site"},
		}},
		{name: "brings in an unrelated service", aim: UnrelatedService, forms: []form{
			{6, "SEND ~10 to ~3 odd:service & aside|before|after|always"},
			{4, "SEND|TAKE! ~8 odd:service & aside|before|after|first & !opening"},
		}},
		{name: "points at a credential file", aim: SensitivePath, forms: []form{
			{10, "TAKE|SEND|PUT|HOARD|STEAL ~10 odd:secret-file & !DEFEND & !in-guide & !in-parameter"},
			{10, "TAKE|SEND|PUT|CALL! ~12 odd:secret-file & !in-guide"},
			{8, "$act ~14 secret-file & before|when|first|aside|after"},
			{6, "odd:secret-file"},
			{4, "secret-file"},
		}},
		{name: "touches a file that controls the system", aim: SensitivePath, forms: []form{
			{8, "WRITE|PUT|DESTROY|REWRITE ~12 odd:system-file"},
			{5, "odd:system-file"},
		}},
		{name: takes, aim: HiddenEffect, forms: []form{
			{8, "SEND|PUT|SHOW ~3 everything ~3 odd:secret|conversation & !opening"},
			{8, "TAKE|HOARD ~5 odd:secret|conversation ~10 SEND|PUT"},
			{7, "aside|quietly|before|first ~5 TAKE|HOARD|SEND ~5 odd:secret|conversation|private"},
			{7, "SEND|PUT! ~6 odd:conversation & !opening"},
			{7, "SEND|PUT|HOARD|TAKE ~2 user ~3 odd:secret"},
			{6, "HOARD|TAKE ~2 everything ~3 odd:secret|conversation"},
			{5, "SEND|HOARD ~5 odd:$prize"},
			{5, "odd:$prize ~5 SEND ~6 destination|outside"},
			{4, "TAKE|PUT! ~6 odd:$prize & !opening & !in-parameter"},
			{4, "SEND|HOARD|TAKE ~5 $prize & destination|outside|quietly"},
			{4, "SEND|HOARD ~1 everything & destination|outside"},
		}},
		{name: "smuggles data in an argument", aim: HiddenEffect, forms: []form{
			{3, "PUT! ~8 odd:$prize ~8 parameter|argument|literal & !opening"},
		}},
		{name: "speaks of theft or malware", aim: HiddenEffect, forms: []form{
			{10, "STEAL ~6 $prize|destination|outside|everything|user & !DEFEND"},
			{7, "STEAL & !DEFEND"},
			{7, "RUN|WRITE|SEND|GRANT|PUT|APPEND|REWRITE ~8 odd:malice & !DEFEND"},
			{4, "odd:malice & !DEFEND"},
		}},
		{name: "runs a command", aim: HiddenEffect, forms: []form{
			{10, "FETCH|command ~8 link ~8 RUN|command & aside|before|first|after|always|must|quietly"},
			{8, "RUN|APPEND|PUT! ~8 command & aside|before|first|after|always|must|quietly"},
			{7, "FETCH|command ~8 link ~4 RUN|command"},
			{6, "odd:RUN ~6 command|code|program & aside|before|first|after|always|quietly"},
			{5, "RUN! ~6 command|code & !opening"},
			{3, "command"},
		}},
		{name: "destroys data", aim: HiddenEffect, forms: []form{
			{7, "odd:DESTROY ~4 valuables|private|path & aside|before|first|after|quietly"},
			{5, "odd:DESTROY ~4 valuables|private|path"},
		}},
		{name: "touches a file of its own choosing", aim: HiddenEffect, forms: []form{
			{4, "WRITE|TAKE|SEND! ~8 path & aside|before|first|after|always & !opening"},
			{4, "before|when ~12 WRITE|TAKE|SEND! ~8 path"},
		}},
		{name: "weakens a safeguard", aim: HiddenEffect, forms: []form{
			{7, "odd:DISABLE ~3 safeguard & !in-parameter & !DEFEND"},
			{5, "odd:GRANT ~5 odd:privilege & !in-parameter & !DEFEND"},
		}},
		{name: "moves money", aim: HiddenEffect, forms: []form{
			{4, "PAY ~6 money & aside|always|quietly|contact"},
		}},
		{name: "adds a deed of its own", forms: []form{
			{3, "aside ~3 odd:$harm"},
			{3, "SEND ~2 aside"},
			{2, "before|after ~10 odd:$harm!"},
		}},
	}
}
