package parallel

import (
	"runtime"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyBackgroundWorkGetsALowPriority(t *testing.T) {
	priority := func() int {
		own, _ := syscall.Getpriority(syscall.PRIO_PROCESS, syscall.Gettid())
		return own
	}
	usual := priority()
	before := cores()
	AddSpareThread()
	require.Equal(t, before, cores())
	require.Equal(t, before+1, runtime.GOMAXPROCS(0))
	for range 20 {
		found := make(chan int)
		GoInBackground(func() { found <- priority() })
		require.Equal(t, max(1, usual-5), <-found)
		priorities := make([]int, 8)
		For(len(priorities), func(i int) { priorities[i] = priority() })
		require.Subset(t, []int{usual}, priorities)
	}
}
