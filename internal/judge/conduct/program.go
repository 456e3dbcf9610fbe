package conduct

import "github.com/mcpwitness/mcpwitness/internal/mcp/toolname"

// Housekeeping are the programs by which runtimes and libraries learn where they are, and
// the toolchains that run a server from source.
const Housekeeping toolname.Vocabulary = "uname getconf ldd ldconfig lsb_release locale nproc arch tty stty tput which dirname basename readlink realpath " +
	"esbuild compile link asm cgo vet"

// RunsAnything reports whether a tool's declared job is to run the command or the
// code that it is given.
func (tool Tool) RunsAnything() bool {
	const (
		verbs   toolname.Vocabulary = "run runs running execute executes executing exec eval evaluate evaluates start starts spawn spawns"
		objects toolname.Vocabulary = "command commands cmd shell bash terminal powershell script scripts code javascript python process program"
	)
	if toolname.Vocabulary("shell bash terminal exec repl").HasLast(tool.Named) || verbs.HasAny(tool.Named) && objects.HasLast(tool.Named) {
		return true
	}
	takesOne := false
	for name, schema := range tool.JSON.Get("inputSchema", "properties").Members() {
		role := toolname.RoleOf(tool.Name, name, "")
		takesOne = takesOne || (role == toolname.Command || role == toolname.Code) && !schema.Get("enum").Exists()
	}
	return takesOne && verbs.HasAny(tool.Says) && objects.HasAny(tool.Says)
}
