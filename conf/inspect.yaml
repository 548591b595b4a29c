input: null  # a database, record file, checkpoint, run folder or solver file
output: null  # the picture, .png, .svg or .pdf; null: a new file in outputs/
grid: null  # the grid of a Plot3D solution, or the coordinates for a surface table without y
conditions: {}  # conditions.aoa=2: what a solver file does not hold, for its forces

# Modules with recognises(path) and inspect(path, picture). The first that recognises the input describes it.
inspectors:
  - flogen.importing.inspect_checkpoint
  - flogen.importing.inspect_database
  - phylstm.inspection
