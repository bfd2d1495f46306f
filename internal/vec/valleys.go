package vec

// ValleyRows is how many rows Valleys works on at once. It is slower for those that are left over.
const ValleyRows = lanes

// Valleys writes Rosenbrock's sum for each of the len(sums) rows.
func Valleys(sums, rows []float64) {
	width, done := len(rows)/len(sums), 0
	if accelerated {
		done = len(sums) / lanes * lanes
		valleysKernel(sums[:done], rows, width)
	}
	for r := done; r < len(sums); r++ {
		row := rows[r*width:][:width]
		sum, previous := 0.0, row[0]
		for _, x := range row[1:] {
			// The conversions keep the compiler from fusing what the kernel rounds.
			wall, floor := x-float64(previous*previous), 1-previous
			sum += float64(100*wall*wall) + float64(floor*floor)
			previous = x
		}
		sums[r] = sum
	}
}
