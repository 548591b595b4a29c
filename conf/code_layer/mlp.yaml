widths: [20, 30]
