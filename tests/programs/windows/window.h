#define GREETING 7
