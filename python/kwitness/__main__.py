from kwitness.command import main

main()
