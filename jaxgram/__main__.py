from jaxgram.cli.main import main

main()
