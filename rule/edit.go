package rule

// Edit is one run of words in a comparison of two texts.
type Edit struct {
	Op   Op     `json:"op"`
	Text string `json:"text"`
}

// Op says in which of two texts a run of words stands.
type Op string

// The ops.
const (
	Same    Op = "same"
	Removed Op = "removed"
	Added   Op = "added"
)

// abridge makes edits visible, and cuts unchanged runs down to the words around
// a change. Of a change it keeps far more, since that is what is being reviewed.
func abridge(edits []Edit) []Edit {
	const changeLength = 4000
	var short []Edit
	for index, edit := range edits {
		switch text := edit.Text; {
		case edit.Op != Same:
			edit.Text = head(text, changeLength)
		case head(text, 2*contextLength) == text:
		case index == 0:
			edit.Text = tail(text, contextLength)
		case index == len(edits)-1:
			edit.Text = head(text, contextLength)
		default:
			edit.Text = head(text, contextLength) + tail(text, contextLength)[len("…"):]
		}
		short = append(short, Edit{edit.Op, Visible(edit.Text)})
	}
	return short
}
