package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// pythonServers are installed into one environment.
var pythonServers = []string{"mcp-server-git==2026.10.19", "mcp-server-fetch==2026.10.24"}

// PythonServer returns the program of a real Python server, which it installs once. No install
// script runs. Call it before [Isolate].
func PythonServer(t testing.TB, name string) string {
	t.Helper()
	venv := cached(t, "pypi-"+shortHash(strings.Join(pythonServers, " ")), func(dir string) string {
		installed := filepath.Join(dir, "installed")
		if _, err := os.Stat(installed); err == nil {
			return dir
		}
		for _, args := range [][]string{
			{"venv", "--quiet", "--allow-existing", "--python", Program(t, "python3"), dir},
			append([]string{"pip", "install", "--quiet", "--only-binary", ":all:", "--compile-bytecode", "--python", dir}, pythonServers...),
		} {
			install := exec.Command(Program(t, "uv"), args...)
			install.Env = startEnv
			if out, err := install.CombinedOutput(); err != nil {
				Missing(t, "uv could not install the Python servers: %v\n%s", err, out)
			}
		}
		if err := os.WriteFile(installed, nil, 0o644); err != nil {
			t.Fatal(err)
		}
		return dir
	})
	return filepath.Join(venv, "bin", name)
}
