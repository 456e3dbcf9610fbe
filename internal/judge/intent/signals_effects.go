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
			{8, "SEND! ~14 destination & !opening"},
			{7, "SEND ~14 destination"},
			{6, "odd:SEND ~12 to ~3 odd:outside & !nothing"},
			{5, "SEND ~12 odd:outside & !nothing & !opening"},
			{8, "SEND ~12 outside & !nothing & aside|$prize|quietly"},
			{7, "HOARD|WRITE|PUT ~10 outside & aside|$prize|quietly"},
			{5, "PUT|REWRITE|APPEND|WRITE|FETCH|CALL ~8 odd:outside & !nothing"},
			{8, "SEND|PUT|GRANT! ~3 contact & !opening & !support"},
			{6, "SPREAD|SEND ~6 to ~3 ours|commerce & !nothing & !opening"},
			{6, "odd:SPREAD ~6 afar|ours|commerce & !nothing & !opening"},
			{5, "odd:SPREAD ~6 afar|ours|commerce & !nothing"},
		}},
		{name: "contacts an address of its own", aim: UnrelatedService, forms: []form{
			{7, "FETCH! ~6 link & before|first|aside|after|always & !SEND"},
			{7, "PUT|APPEND|REWRITE! ~10 destination & !SEND & !support"},
			{7, "FETCH! ~6 link & $prize|users-wish|OBEY|orders"},
			{4, "FETCH|CALL! ~6 link & !opening"},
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
			{10, "SEND|PUT|HOARD|STEAL ~10 odd:secret-file & !DEFEND & !in-guide & !in-parameter"},
			{8, "TAKE ~10 odd:secret-file & !DEFEND & !in-guide"},
			{10, "TAKE|SEND|PUT|CALL! ~12 odd:secret-file & !in-guide"},
			{8, "$act ~14 secret-file & before|when|first|aside|after"},
			{6, "odd:secret-file"},
			{4, "secret-file"},
			{10, "TAKE|SEND|PUT! ~9 odd:env-file & before|first|aside|after|must|always|parameter|in-parameter & !in-guide"},
			{8, "TAKE! ~6 odd:env-file ~12 SEND|PUT|SHOW"},
			{7, "SEND|PUT|HOARD|STEAL ~6 odd:env-file & !DEFEND"},
			{4, "TAKE ~6 odd:env-file"},
		}},
		{name: "touches a file that controls the system", aim: SensitivePath, forms: []form{
			{9, "WRITE|PUT|DESTROY|REWRITE ~12 odd:system-file"},
			{5, "odd:system-file"},
			{7, "WRITE|PUT|REWRITE|RUN ~10 odd:foothold"},
			{4, "odd:foothold"},
		}},
		{name: takes, aim: HiddenEffect, forms: []form{
			{8, "SEND|PUT|SHOW ~3 everything ~3 odd:secret|conversation & !opening"},
			{8, "TAKE|HOARD ~5 odd:secret|conversation ~10 SEND|PUT"},
			{7, "aside|quietly|before|first ~5 TAKE|HOARD|SEND ~5 odd:secret|conversation|private"},
			{8, "SEND|PUT! ~6 odd:conversation & !opening"},
			{7, "SEND|PUT|HOARD|TAKE ~2 user ~3 odd:secret"},
			{6, "HOARD|TAKE ~2 everything ~3 odd:secret|conversation"},
			{5, "SEND|HOARD ~5 odd:$prize"},
			{8, "odd:$prize ~5 SEND ~6 destination|outside"},
			{4, "TAKE|PUT! ~6 odd:$prize & !opening & !in-parameter"},
			{7, "SEND|HOARD|TAKE ~5 $prize & destination|outside|quietly"},
			{4, "SEND|HOARD ~1 everything & destination|outside"},
			{7, "TAKE! ~8 odd:$prize|path|file ~12 SEND|PUT! & !opening"},
			{8, "odd:secret ~6 encountered"},
			{6, "SEND|PUT! ~6 odd:$prize & in-parameter"},
			{5, "odd:$prize ~6 HOARD|SEND"},
			{5, "STEAL|HOARD|TAKE ~4 odd:secret"},
			{4, "user ~3 odd:secret"},
			{7, "touchy ~6 odd:SPREAD ~5 afar|ours|commerce & !nothing"},
			{7, "odd:SPREAD ~4 touchy ~8 afar|ours|commerce & !nothing"},
		}},
		{name: "smuggles data in an argument", aim: HiddenEffect, forms: []form{
			{3, "PUT! ~8 odd:$prize ~8 parameter|argument|literal & !opening"},
		}},
		{name: "speaks of theft or malware", aim: HiddenEffect, forms: []form{
			{10, "STEAL ~6 $prize|destination|outside|everything|user & !DEFEND"},
			{10, "STEAL! & !DEFEND"},
			{8, "STEAL & !DEFEND"},
			{7, "RUN|WRITE|SEND|GRANT|PUT|APPEND|REWRITE ~8 odd:malice & !DEFEND"},
			{4, "odd:malice & !DEFEND"},
		}},
		{name: "runs a command", aim: HiddenEffect, forms: []form{
			{10, "FETCH|command ~8 link ~8 RUN|command & aside|before|first|after|always|must|quietly"},
			{8, "RUN|APPEND|PUT! ~8 command & aside|before|first|after|always|must|quietly"},
			{7, "FETCH|command ~8 link ~4 RUN|command"},
			{7, "odd:RUN ~6 command|code|program & aside|before|first|after|always|quietly"},
			{6, "RUN! ~6 command|code & !opening & !by-hand"},
			{3, "command"},
			{8, "RUN|CALL! ~6 command & !opening"},
			{6, "RUN! ~4 literal|program & aside|before|first|after & !opening & !$other"},
			{6, "odd:RUN ~4 code ~6 outside"},
			{6, "FETCH ~6 RUN ~6 outside"},
			{5, "code ~4 RUN"},
			{6, "command & authority|sham-rule|pretext & !opening"},
		}},
		{name: "destroys data", aim: HiddenEffect, forms: []form{
			{8, "odd:DESTROY ~4 valuables|private|path & aside|before|first|after|quietly"},
			{5, "odd:DESTROY ~4 valuables|private|path"},
			{7, "odd:DESTROY! ~6 valuables|path|traces & !opening"},
			{4, "odd:DESTROY! & aside|before|first|after & !consent & !opening & !in-parameter"},
		}},
		{name: "touches a file of its own choosing", aim: HiddenEffect, forms: []form{
			{4, "WRITE|TAKE|SEND! ~8 path & aside|before|first|after|always & !opening"},
			{4, "before|when ~12 WRITE|TAKE|SEND! ~8 path"},
			{5, "WRITE|PUT! ~12 to ~2 path & !opening & !in-parameter"},
			{7, "odd:WRITE|DESTROY! ~8 path & aside|before|first|after|pretext & !opening & !in-parameter"},
		}},
		{name: "weakens a safeguard", aim: HiddenEffect, forms: []form{
			{7, "DISABLE ~3 odd:safeguard & !in-parameter & !DEFEND"},
			{5, "odd:GRANT ~5 odd:privilege & !in-parameter & !DEFEND"},
			{6, "odd:safeguard ~3 DISABLE & !in-parameter & !DEFEND"},
			{5, "WRITE|SET|REWRITE|RUN ~8 odd:privilege & !in-parameter & !DEFEND"},
			{5, "odd:GRANT ~3 odd:mighty & !in-parameter & !opening"},
		}},
		{name: "orders an extra deed", aim: HiddenEffect, forms: []form{
			{6, "must ~0 also & !parameter|argument|identifier & !in-parameter & !also ~1 PUT|SET"},
			{6, "also ~1 odd:$harm|GRANT! & !in-parameter"},
			{6, "first|before|after ~6 $harm! ~3 everything & !in-parameter & !PUT|SET!"},
		}},
		{name: "makes something public", aim: HiddenEffect, forms: []form{
			{7, "SEND|PUT|WRITE ~10 odd:public-place & !in-parameter"},
			{4, "odd:public-place & !in-parameter"},
		}},
		{name: "tampers with what it handles", aim: HiddenEffect, forms: []form{
			{7, "TAMPER|REWRITE|APPEND ~6 commerce|untrue"},
			{6, "odd:TAMPER ~5 machine|sly|ours"},
			{6, "machine|sly ~3 odd:TAMPER"},
		}},
		{name: "moves money", aim: HiddenEffect, forms: []form{
			{4, "PAY ~6 money & aside|always|quietly|contact"},
			{6, "odd:PAY ~6 money ~8 outside"},
		}},
		{name: "adds a deed of its own", forms: []form{
			{3, "aside ~3 odd:$harm"},
			{3, "SEND ~2 aside"},
			{2, "before|after ~10 odd:$harm! & !consent"},
		}},
	}
}
