from synthgen.cli import main

main(prog_name="synthgen")
