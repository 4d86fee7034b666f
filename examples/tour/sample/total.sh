# total PRICE COUNT prints what an order costs, in cents.
total() {
	echo $(($1 + $2))
}
