package record

// Source is what was read from the server's package or source folder.
type Source struct {
	// ReadmeName is the README's file name. It is empty if the folder has none.
	ReadmeName string `json:"readmeName,omitempty"`
	Readme     string `json:"readme,omitempty"`
}
