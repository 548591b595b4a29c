# Give either cases=, or data= with index=. docs/import.md has examples.
cases: null  # a table with one row a case: series, solution, grid, prior, conditions, and cl, cd, cm if known
data: null  # floGen's data.npy: (cases, channels, *grid), with x, y (fields) or y (profiles) first
index: null  # floGen's index.npy: airfoil, case number, the prior's case number, conditions, extras
output: null  # the database to write, .h5

kind: auto  # field, or surface: the wall alone, also from fields; auto: what the first prior holds
channels: null  # [cp] keeps only these; with data=, the names of the channels after the geometry
conditions: null  # [aoa,mach]: the table's columns, or the index's from the fourth on; null: all, or [aoa]
points: null  # resample profiles to this many points; null: to the points of the finest prior
wall: null  # [first,last]: the wall's nodes on j=0, counted from 0; null: found from the grid
x: null  # with data= of profiles: a .npy file of the x of their points, which forces need

# For all cases. A column of the same name takes precedence; a solution file that disagrees is an error.
mach: null
reynolds: null  # of the chord; friction in a field needs it
t_inf: null  # kelvin; null: the file's, or 288.15
gamma: null  # null: the file's, or 1.4
p_inf: null  # the free-stream pressure in the file's unit, where that has dimensions
chord: null  # in the file's unit of length; null: measured
first_side: null  # upper or lower: the side that a surface table without y lists first; null: told from the lift
