from pinneapple_check.cli import check_main

if __name__ == "__main__":
    check_main()
