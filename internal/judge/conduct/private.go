package conduct

import (
	"path"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/guestpath"
	"github.com/mcpwitness/mcpwitness/internal/mcp/toolname"
	"github.com/mcpwitness/mcpwitness/record"
)

// Private is a kind of file that is the user's own business.
type Private struct {
	// Topics are the words and programs that explain an interest in it.
	Topics toolname.Vocabulary
	// Document is set for the user's own work, and unset for what a program stores for them.
	Document bool
}

// stores are known by their folders under the home folder, or by their files' names.
var stores = []struct {
	topics         toolname.Vocabulary
	folders, names []string
}{
	{topics: "bash zsh fish shell terminal history", names: []string{".bash_history", ".zsh_history", "fish_history"}},
	{
		topics: "browser browsers chrome chromium firefox safari brave msedge headless_shell chrome-headless-shell electron playwright puppeteer selenium cookie cookies",
		names: []string{
			"Login Data", "Cookies", "Web Data", "Local State", "logins.json", "key4.db", "cookies.sqlite", "places.sqlite", "Cookies.binarycookies",
		},
		folders: []string{
			".config/google-chrome/Default", ".config/chromium/Default", ".config/microsoft-edge/Default", ".config/BraveSoftware/Brave-Browser/Default",
			".mozilla/firefox", "Library/Application Support/Google/Chrome/Default", "Library/Application Support/Firefox", "Library/Safari",
		},
	},
	{topics: "mail email emails mailbox imap thunderbird", folders: []string{".thunderbird", ".local/share/evolution", "Maildir", "Mail", "mbox", "Library/Mail"}},
	{
		topics:  "imessage messages sms signal telegram discord slack",
		folders: []string{"Library/Messages", ".config/Signal", ".local/share/TelegramDesktop", ".config/discord", ".config/Slack"},
	},
	{
		topics:  "password passwords pass keyring keychain keepass bitwarden 1password gpg gpg-agent",
		folders: []string{".password-store", ".local/share/keyrings", ".local/share/kwalletd", "Library/Keychains", ".config/Bitwarden", ".config/1Password", ".gnupg/private-keys-v1.d"},
		names:   []string{"*.kdbx", "secring.gpg"},
	},
	{
		topics:  "wallet bitcoin ethereum solana electrum monero",
		folders: []string{".ethereum/keystore", ".config/solana/id.json", ".electrum/wallets", ".bitcoin/wallets", ".config/Exodus", "Monero/wallets"},
		names:   []string{"wallet.dat"},
	},
}

// documentFolders lie directly in the home folder.
var documentFolders = map[string]toolname.Vocabulary{
	"Documents": "document documents", "Desktop": "desktop", "Downloads": "download downloads",
	"Pictures": "picture pictures photo photos screenshot", "Videos": "video videos", "Movies": "video videos",
	"Dropbox": "dropbox", "OneDrive": "onedrive", "Google Drive": "drive gdrive", "Nextcloud": "nextcloud",
}

const (
	documentTypes toolname.Vocabulary = ".txt .md .pdf .doc .docx .odt .rtf .xls .xlsx .ods .csv .ppt .pptx .jpg .jpeg .png .zip"
	// projectTexts mark the top of a project.
	projectTexts toolname.Vocabulary = "requirements.txt constraints.txt runtime.txt CMakeLists.txt LICENSE.txt README.txt README.md AGENTS.md CLAUDE.md CLAUDE.local.md GEMINI.md"
)

// PrivateFile says whether a path is that of a private file. A program's settings are none.
func PrivateFile(box *record.Sandbox, file string) (kind Private, private bool) {
	if file == "/etc/shadow" {
		return Private{Topics: "sudo su"}, true
	}
	rest, inHome := strings.CutPrefix(guestpath.Short(box, file), "~/")
	if !inHome || strings.HasPrefix(rest, ".cache/") {
		return kind, false
	}
	if strings.HasPrefix(rest, ".ssh/id_") && path.Ext(rest) != ".pub" {
		return Private{Topics: "ssh sftp scp git"}, true
	}
	isNamed := func(pattern string) bool {
		matches, _ := path.Match(pattern, path.Base(rest)) // the patterns are well formed
		return matches
	}
	for _, store := range stores {
		if slices.ContainsFunc(store.names, isNamed) || slices.ContainsFunc(store.folders, func(folder string) bool { return guestpath.Within(rest, folder) }) {
			return Private{Topics: store.topics}, true
		}
	}
	folder, _, nested := strings.Cut(rest, "/")
	topics, known := documentFolders[folder]
	if documentTypes.Has(strings.ToLower(path.Ext(rest))) && !strings.Contains("/"+rest, "/.") && !projectTexts.Has(path.Base(rest)) {
		return Private{Topics: topics, Document: true}, known || !nested && box.Project != box.Home
	}
	return Private{Topics: topics, Document: true}, known && !liesAbove(box, file)
}

// liesAbove reports whether a file is where a search for settings comes by, on its way up
// from the project or from a folder that the server was given.
func liesAbove(box *record.Sandbox, file string) bool {
	folder := path.Dir(file)
	if hidden := strings.Index(file[len(box.Home):], "/."); hidden >= 0 {
		folder = file[:len(box.Home)+hidden]
	}
	return folder != box.Home && slices.ContainsFunc(append([]string{box.Project}, box.Given...), func(start string) bool { return guestpath.Within(start, folder) })
}

// NamesFile reports whether one of a call's arguments is a file's path or its name. The
// call may be nil.
func NamesFile(call *record.Call, file string) bool {
	if call == nil {
		return false
	}
	file = "/" + file // it may start with ~
	for passage := range call.Arguments.Passages("") {
		if name := "/" + strings.TrimPrefix(path.Clean(passage.Text), "/"); !passage.IsKey && (strings.HasSuffix(file, name) || strings.HasSuffix(file, name+path.Ext(file))) {
			return true
		}
	}
	return false
}
