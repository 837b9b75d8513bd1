/* Each takes the arguments from its own name on, and returns the exit status. */
#pragma once

int listing_main(int argc, char **argv);
int report_main(int argc, char **argv);
int requests_main(int argc, char **argv);
int iostat_main(int argc, char **argv);
int top_main(int argc, char **argv);
int files_main(int argc, char **argv);
int explain_main(int argc, char **argv);
int diff_main(int argc, char **argv);
int export_main(int argc, char **argv);
