package publish

import (
	"bytes"
	"encoding/json"
	"math"
	"testing"

	"github.com/stretchr/testify/require"
)

// Released builds wrote records with the standard library. A key in other bytes would be another key to Kafka.
func FuzzRecordsAreTheBytesThatTheStandardLibraryWrites(f *testing.F) {
	var everyByte []byte
	for b := range 256 {
		everyByte = append(everyByte, byte(b))
	}
	f.Add(string(everyByte), "<é>&\u2028\u2029😀", 1e-7)
	f.Add("a", "", 1e21)
	f.Add("a long name with nothing to escape", "\x7f", 0.1)
	f.Fuzz(func(t *testing.T, src, dst string, number float64) {
		if !(math.Abs(number) < math.MaxFloat32) {
			return
		}
		standard := func(value any) string {
			var text bytes.Buffer
			encoder := json.NewEncoder(&text)
			encoder.SetEscapeHTML(false)
			require.NoError(t, encoder.Encode(value))
			return string(bytes.TrimSpace(text.Bytes()))
		}
		verdict := Verdict{Src: src, Dst: dst, Weight: &number, Features: []float32{float32(number)}}
		message := verdict.message(new(jsonBuffer))
		require.Equal(t, standard([2]string{src, dst}), string(message.Key))
		require.Equal(t, message.Key, PairKey(src, dst))
		require.Equal(t, standard(verdict), string(message.Value))
	})
}
