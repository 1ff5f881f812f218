package claude

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
)

// object is a JSON object whose values pass through untouched.
type object map[string]json.RawMessage

// child returns the object under a key, which is empty if there is none.
func (o object) child(key string) (object, error) {
	if o[key] == nil {
		return object{}, nil
	}
	return parseObject(o[key])
}

func parseObject(data []byte) (o object, err error) {
	err = json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &o)
	if o == nil {
		o = object{}
	}
	return o, err
}

// encode is for values that always have an encoding.
func encode[T any](value T) json.RawMessage {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(value)
	return out.Bytes()
}

func readJSON[T any](path string, value *T) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(data, []byte("\ufeff")))).Decode(value)
}

// writeJSON writes over the old value before it cuts the file, because ext4 flushes a file that was emptied first.
func writeJSON[T any](path string, value T) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	n, err := file.Write(encode(value))
	return errors.Join(err, file.Truncate(int64(n)), file.Close())
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
