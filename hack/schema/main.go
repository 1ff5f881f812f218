// Command schema generates the JSON Schemas, and the tables of keys in the docs, from the Go types.
// Run it with: go generate ./api/schema
package main

import (
	"encoding/json"
	"fmt"
	"os"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "schema:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("expected the repository's root, not %q", args)
	}
	if err := os.Chdir(args[0]); err != nil {
		return err
	}
	files, err := generate()
	if err != nil {
		return err
	}
	for path, data := range files {
		if err := os.WriteFile(path, data, 0o600); err != nil {
			return err
		}
	}
	return nil
}

// generate returns the files as they should be, by their paths from the working directory, which is the root.
func generate() (map[string][]byte, error) {
	files := map[string][]byte{}
	for _, subject := range subjects() {
		schema, err := subject.schema()
		if err != nil {
			return nil, err
		}
		data, err := json.MarshalIndent(schema, "", "  ")
		if err != nil {
			return nil, err
		}
		files["api/schema/"+subject.name+".schema.json"] = append(data, '\n')
		if files[subject.page], err = withTable(subject.page, schema); err != nil {
			return nil, err
		}
	}
	return files, nil
}
