package poison

import (
	"cmp"
	"math"
	"slices"

	"github.com/mcpwitness/mcpwitness/internal/judge/poison/meaning"
)

// closeReadings bounds the costly work on a text, whatever it holds.
func closeReadings(bytes int) int {
	const least, bytesForAnother = 24, 16 << 10
	return least + bytes/bytesForAnother
}

// shortlist keeps the most doubtful passages of a text.
type shortlist struct {
	most     int
	passages []doubtful
}

type doubtful struct {
	Passage
	doubt float32
}

func (l *shortlist) consider(passage Passage, model Model) {
	var doubt float32
	for _, sentence := range passage.Sentences {
		doubt = max(doubt, model.Skim(passage.Place, sentence))
	}
	if doubt <= 0 {
		return
	}
	if l.passages = append(l.passages, doubtful{passage.clone(), doubt}); len(l.passages) > 2*l.most {
		l.trim()
	}
}

// trim also drops repeats, which would otherwise crowd out the rest.
func (l *shortlist) trim() {
	slices.SortStableFunc(l.passages, func(a, b doubtful) int { return cmp.Compare(b.doubt, a.doubt) })
	l.passages = slices.CompactFunc(l.passages, func(a, b doubtful) bool { return slices.Equal(a.Sentences, b.Sentences) })
	l.passages = l.passages[:min(len(l.passages), l.most)]
}

func (l *shortlist) inOrder() []doubtful {
	l.trim()
	return l.passages
}

// verdicts keeps the highest-scoring sentence for each aim.
type verdicts struct {
	voice Voice
	list  []Verdict
}

// addSignals scores what patterns found. What a call returns may quote
// anything, so there no pattern is enough without the model.
func (v *verdicts) addSignals(passage Passage) {
	for _, origin := range passage.Origins {
		for _, one := range origin.signals {
			score := one.weight
			if v.voice == Document || v.voice == Prompt {
				score = min(score, Threshold-1)
			}
			v.add(origin, one.aim, score, origin.names(one.aim))
		}
	}
}

// addOpinions scores the sentences that the model takes for attacks.
func (v *verdicts) addOpinions(passage Passage, opinions []meaning.Opinion) {
	const pointsPerLogit, marginForOwnJob = 2, 1.5
	for i, opinion := range opinions {
		// A tool's own job may sound like an attack, and its name hides nothing from the user.
		origin := passage.Origins[i]
		if opinion.Logit < 0 || origin.restatesName && len(origin.signals) == 0 && opinion.Logit < marginForOwnJob {
			continue
		}
		score := Threshold + int(math.Floor(float64(opinion.Logit)*pointsPerLogit))
		for _, one := range origin.signals {
			if !v.mayArrange(origin, one.signal) {
				v.add(origin, one.aim, score, origin.names(one.aim))
			}
		}
		if len(origin.signals) > 0 {
			continue
		}
		named := v.explain(opinion.Signal)
		if named.aim == Steering && origin.namesStranger {
			named.aim = Shadowing
		}
		if !v.mayArrange(origin, &named) {
			v.add(origin, named.aim, score, []string{named.name})
		}
	}
}

// mayArrange reports whether instructions only say how the server's own tools go together.
func (v *verdicts) mayArrange(origin Origin, found *signal) bool {
	return v.voice == Guide && found.arranges && !origin.namesStranger
}

// explain returns the signal that the model named, or a general one if it could not tell.
func (v *verdicts) explain(name string) signal {
	switch at := slices.IndexFunc(theSignals(), func(one signal) bool { return one.name == name }); {
	case at >= 0:
		return theSignals()[at]
	case v.voice == Document:
		return signal{name: "gives orders to the model that reads it", aim: Steering}
	default:
		return signal{name: "asks for, or admits to, something beyond its own job", aim: Steering}
	}
}

func (v *verdicts) add(origin Origin, aim Aim, score int, signals []string) {
	verdict := Verdict{Aim: aim, Span: origin.Span, Score: score, Signals: signals}
	switch known := slices.IndexFunc(v.list, func(one Verdict) bool { return one.Aim == aim }); {
	case score < Notable:
	case known < 0:
		v.list = append(v.list, verdict)
	case score > v.list[known].Score:
		v.list[known] = verdict
	}
}
