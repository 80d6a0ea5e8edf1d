from kgwork._cli.main import run

run()
