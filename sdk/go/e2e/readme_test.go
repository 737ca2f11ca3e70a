package e2e

import (
	"archive/zip"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
)

// install zips the module, has the go command take it from a file proxy, and puts it at a path.
func install(t *testing.T, path string) {
	proxy, cache := t.TempDir(), t.TempDir()
	versions := filepath.Join(proxy, "postern.dev/sdk/@v")
	check(os.MkdirAll(versions, 0o700))
	check(os.WriteFile(filepath.Join(versions, "v0.0.1.info"), []byte(`{"Version": "v0.0.1"}`), 0o600))
	check(os.WriteFile(filepath.Join(versions, "v0.0.1.mod"), must(os.ReadFile("../go.mod")), 0o600))
	file, module := must(os.Create(filepath.Join(versions, "v0.0.1.zip"))), os.DirFS("..")
	archive := zip.NewWriter(file)
	check(fs.WalkDir(module, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			_, err = must(archive.Create("postern.dev/sdk@v0.0.1/" + name)).Write(must(fs.ReadFile(module, name)))
		}
		return err
	}))
	check(errors.Join(archive.Close(), file.Close()))
	download := exec.Command("go", "mod", "download", "-modcacherw", "postern.dev/sdk@v0.0.1")
	download.Dir = proxy
	start(t, download, "GOPROXY=file://"+proxy, "GOMODCACHE="+cache, "GONOSUMDB=postern.dev").exits(0)
	check(os.MkdirAll(filepath.Dir(path), 0o700))
	check(os.Rename(filepath.Join(cache, "postern.dev/sdk@v0.0.1"), path))
}

func TestTheReadmesExampleRunsFromAPackageInAnEmptyProject(t *testing.T) {
	t.Parallel()
	blocks := map[string][]string{}
	for _, block := range regexp.MustCompile("(?s)```(\\w+)\n(.*?)```").FindAllStringSubmatch(string(must(os.ReadFile("../README.md"))), -1) {
		blocks[block[1]] = append(blocks[block[1]], block[2])
	}
	top := t.TempDir()
	project := filepath.Join(top, "policies")
	install(t, filepath.Join(top, "postern/sdk/go"))
	check(os.Mkdir(project, 0o700))
	for i, name := range []string{"main.go", "profiles.go", "main_test.go", "profiles_test.go"} {
		check(os.WriteFile(filepath.Join(project, name), []byte(blocks["go"][i]), 0o600))
	}
	build := exec.Command("bash", "-ec", blocks["sh"][0]+"go test -v -vet=off")
	build.Dir = project
	contains(t, start(t, build).exits(0), "--- PASS: TestTheHostNetworkIsDenied", "--- PASS: TestAnAccountGetsItsProfile")

	backend := start(t, exec.Command(filepath.Join(project, "policies")), "POSTERN_LISTEN=127.0.0.1:0")
	g := startGateway(t, "http://"+backend.address("grpc"))
	const web = `, "labels": {"tier": "web"}`
	want := podJSON("shop", "a", web+`, "annotations": {"example.com/creator": "admin"}`, "")
	allowed, denied := g.create(podJSON("shop", "a", web, "")), g.create(podJSON("shop", "a", web, `"hostNetwork": true`))
	equal(t, allowed.Allowed, true)
	equal(t, string(allowed.Object), string(canonical([]byte(want))))
	equal(t, denied.Code, 403)
	equal(t, denied.Message, "the host's network is off limits")
}
